"""`mcpbr-action validate`."""

import os
from pathlib import Path
from typing import Any

import click

from mcpbr_action.cli._config import config_option, configured_project
from mcpbr_action.util.errors import McpbrError
from mcpbr_action.util.text import loggable


@click.command()
@config_option
@click.option("-b", "--benchmark", help="The suite that the tasks come from.")
@click.option("-n", "--sample", "sample_size", type=int, help="How many tasks to check.")
@click.option("-t", "--task", "task_ids", multiple=True, metavar="ID", help="Check this task. Repeatable.")
def validate(**flags: Any) -> int:
    """Try the config, the server and each task, with no model."""
    from mcpbr_action.cli._origin import origin_of
    from mcpbr_action.cli._signals import run_until_signalled
    from mcpbr_action.config.checkout import Checkout
    from mcpbr_action.core.options import RunOptions
    from mcpbr_action.pipeline import validation

    checkout = Checkout(Path.cwd())
    project = configured_project(flags, os.environ, checkout)
    options = RunOptions(os.environ, origin_of(checkout))

    def say(text: str) -> None:
        click.echo(loggable(project.redact(text)))

    try:
        found = run_until_signalled(lambda: validation.validate(project, options, say))
    except McpbrError as error:
        raise type(error)(project.redact(str(error)), project.redact(error.log)) from None
    say(validation.summary(found, project.config.exclude_task_ids))
    return validation.exit_status(found)
