"""The alerts' flags, which `run` and `merge` share."""

from collections.abc import Callable, Mapping
from typing import Any

import click

from mcpbr_action.core.alerts import variable_for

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


def alert_options(command: Callable[..., int]) -> Callable[..., int]:
    for flag, (metavar, text) in reversed(_ALERT_FLAGS.items()):
        command = click.option(f"--{flag}", metavar=metavar, help=f"{text} [{variable_for(flag)}]")(command)
    return command


def with_alert_flags(flags: Mapping[str, Any], environ: Mapping[str, str]) -> dict[str, str]:
    """Under their variables' names, the secrets among them are masked and kept from the server."""
    given = {variable_for(flag): flags[flag.replace("-", "_")] for flag in _ALERT_FLAGS}
    return {**environ, **{name: value for name, value in given.items() if value}}
