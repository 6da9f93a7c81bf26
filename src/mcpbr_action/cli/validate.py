"""`mcpbr-action validate`."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mcpbr_action.cli.flags import config_option, configured_project
from mcpbr_action.util.errors import McpbrError
from mcpbr_action.util.text import loggable

if TYPE_CHECKING:
    from mcpbr_action.run.request import RunRequest


@click.command()
@config_option
@click.option("-b", "--benchmark", help="The suite that the tasks come from.")
@click.option("-n", "--sample", "sample_size", type=int, help="How many tasks to check.")
@click.option("-t", "--task", "task_ids", multiple=True, metavar="ID", help="Check this task. Repeatable.")
@click.option(
    "--break-tools",
    is_flag=True,
    help="Break each tool in turn, and say which breaks no call or scenario notices. Scenarios need a model.",
)
@click.option("--budget", type=float, metavar="USD", help="The most that --break-tools may spend.")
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
        if flags["break_tools"]:
            return _break_tools(request, say)
        found = run_until_signalled(lambda: validation.validate(request, say))
    except McpbrError as error:
        raise type(error)(project.redact(str(error)), project.redact(error.log)) from None
    say(validation.summary(found, project.config.exclude_task_ids))
    return validation.exit_status(found)


def _break_tools(request: "RunRequest", say: Callable[[str], None]) -> int:
    from mcpbr_action.cli.signals import run_until_signalled
    from mcpbr_action.run import breaks

    strength = run_until_signalled(lambda: breaks.break_each_tool(request, say))
    for line in breaks.summary(strength):
        say(line)
    return 3 if strength.unknown else 0
