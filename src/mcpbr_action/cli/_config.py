"""The config, and the flags that override its keys."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import click

from mcpbr_action.util.errors import UsageError

if TYPE_CHECKING:
    from mcpbr_action.config.checkout import Checkout
    from mcpbr_action.config.project import Project

DEFAULT_CONFIG = "mcpbr.yaml"

config_option = click.option(
    "-c", "--config", default=DEFAULT_CONFIG, show_default=True, metavar="FILE", help="The config."
)


def configured_project(
    flags: Mapping[str, Any], environ: Mapping[str, str], checkout: "Checkout"
) -> "Project":
    """A flag whose name is a config key overrides that key."""
    from mcpbr_action.config.project import load_project
    from mcpbr_action.config.settings import Config

    name = flags["config"]
    if name == DEFAULT_CONFIG and not checkout.path(name).exists():
        raise UsageError(
            f"Cannot read {name}: there is no such file; write one with `mcpbr-action init`, or name another."
        )
    overrides = {
        key: value for key, value in flags.items() if key in Config.model_fields and value not in (None, ())
    }
    if flags["task_ids"]:
        # A sample from the config must not drop a task that was asked for by name.
        overrides.setdefault("sample_size", None)
    if flags.get("no_prebuilt"):
        overrides["use_prebuilt_images"] = False
    return load_project(checkout, checkout.yaml(name), environ, overrides)
