"""The flags that several commands share, and what they mean."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import click

from mcpbr_action.alerts.settings import variable_for
from mcpbr_action.util.errors import UsageError

if TYPE_CHECKING:
    from mcpbr_action.config.checkout import Checkout
    from mcpbr_action.config.documents import Document
    from mcpbr_action.config.project import Project
    from mcpbr_action.record.gate_settings import GateConfig
    from mcpbr_action.run.request import BaseRevision

DEFAULT_CONFIG = "mcpbr.yaml"

config_option = click.option(
    "-c", "--config", metavar="FILE", help=f"The config.  [default: {DEFAULT_CONFIG}]"
)

fail_on_option = click.option(
    "--fail-on",
    metavar="KINDS",
    help="What gives a non-zero status: any (the default), never, or some of "
    "server, checks, regression, decline, scenario, limit and error.",
)
accept_option = click.option("--accept", is_flag=True, help="The regressions and breaking changes are meant.")
_ALERT_FLAGS = {
    "slack-webhook": ("URL", "Report regressions to this Slack webhook."),
    "discord-webhook": ("URL", "Report regressions to this Discord webhook."),
    "email-to": ("ADDRESSES", "Report regressions by email."),
    "email-from": ("ADDRESS", "The email's sender."),
    "smtp-host": ("HOST", "The mail server."),
    "smtp-port": ("PORT", "By default, 587."),
    "smtp-user": ("NAME", "The mail account."),
    "smtp-password": ("TEXT", "Its password."),
}


def parse_flags(command: click.Command, words: Sequence[str], defaults: Mapping[str, str]) -> dict[str, Any]:
    """Flags that a user typed elsewhere than a shell. `defaults` are checked as the flags are."""
    try:
        context = command.make_context(command.name, list(words), help_option_names=[], default_map=defaults)
    except click.ClickException as error:
        raise UsageError(error.format_message()) from None
    return context.params


def read_config(checkout: "Checkout", name: str | None) -> "Document":
    from mcpbr_action.config.extends import extended

    name = DEFAULT_CONFIG if name is None else name
    if name == DEFAULT_CONFIG and not checkout.path(name).exists():
        raise UsageError(
            f"Cannot read {name}: there is no such file; write one with `mcpbr-action init`, or name another."
        )
    return extended(checkout, checkout.yaml(name))


def configured_project(
    flags: Mapping[str, Any],
    environ: Mapping[str, str],
    checkout: "Checkout",
    document: "Document | None" = None,
) -> "Project":
    """A flag whose name is a config key overrides that key. `document` takes the place of --config."""
    from mcpbr_action.config.project import load_project
    from mcpbr_action.config.settings import Config

    overrides = {
        key: value for key, value in flags.items() if key in Config.model_fields and value not in (None, ())
    }
    if flags["task_ids"]:
        # A sample from the config must not drop a task that was asked for by name.
        overrides.setdefault("sample_size", None)
    if flags.get("no_prebuilt"):
        overrides["use_prebuilt_images"] = False
    return load_project(checkout, document or read_config(checkout, flags["config"]), environ, overrides)


def gate_options(command: Callable[..., int]) -> Callable[..., int]:
    threshold = click.option(
        "--regression-threshold",
        type=click.FloatRange(0, 1),
        metavar="SHARE",
        help="The share of tasks that may regress.",
    )
    return threshold(fail_on_option(command))


def base_options(command: Callable[..., int]) -> Callable[..., int]:
    against = click.option("--against", metavar="REF", help="The base: the git revision before the change.")
    return against(accept_option(command))


def base_from(flags: Mapping[str, Any], checkout: "Checkout") -> "BaseRevision | None":
    from mcpbr_action.run.base.revision import git_revision

    return None if flags["against"] is None else git_revision(checkout, flags["against"])


def gate_with(gate: "GateConfig", threshold: float | None) -> "GateConfig":
    if threshold is not None and math.isnan(threshold):
        raise UsageError("--regression-threshold must be a number from 0 to 1.")
    return gate if threshold is None else gate.model_copy(update={"regression_threshold": threshold})


def alert_options(command: Callable[..., int]) -> Callable[..., int]:
    for flag, (metavar, text) in reversed(_ALERT_FLAGS.items()):
        command = click.option(f"--{flag}", metavar=metavar, help=f"{text} [{variable_for(flag)}]")(command)
    return command


def with_alert_flags(flags: Mapping[str, Any], environ: Mapping[str, str]) -> dict[str, str]:
    """Under their variables' names, the secrets among them are masked and kept from the server."""
    given = {variable_for(flag): flags[flag.replace("-", "_")] for flag in _ALERT_FLAGS}
    return {**environ, **{name: value for name, value in given.items() if value}}
