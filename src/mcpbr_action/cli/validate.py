"""`mcpbr-action validate`."""

import os
from pathlib import Path
from typing import Any

import click

from mcpbr_action.cli.flags import config_option, configured_project
from mcpbr_action.util.errors import McpbrError
from mcpbr_action.util.text import loggable


@click.command()
@config_option
@click.option("-b", "--benchmark", help="The suite that the tasks come from.")
@click.option("-n", "--sample", "sample_size", type=int, help="How many tasks to check.")
@click.option("-t", "--task", "task_ids", multiple=True, metavar="ID", help="Check this task. Repeatable.")
def validate(**flags: Any) -> int:
    """Try the config, the server and each task, with no model."""
    from mcpbr_action.cli.signals import run_until_signalled
    from mcpbr_action.config.checkout import Checkout
    from mcpbr_action.run import validate as validation
    from mcpbr_action.run.request import RunRequest, local_origin

    checkout = Checkout(Path.cwd())
    project = configured_project(flags, os.environ, checkout)
    request = RunRequest(project, os.environ, local_origin(checkout))

    def say(text: str) -> None:
        click.echo(loggable(project.redact(text)))

    try:
        found = run_until_signalled(lambda: validation.validate(request, say))
    except McpbrError as error:
        raise type(error)(project.redact(str(error)), project.redact(error.log)) from None
    say(validation.summary(found, project.config.exclude_task_ids))
    return validation.exit_status(found)
