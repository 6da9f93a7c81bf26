"""`mcpbr-action validate`."""

import os
from pathlib import Path
from typing import Any

import click


@click.command()
@click.option("-c", "--config", default="mcpbr.yaml", show_default=True, metavar="FILE", help="The config.")
@click.option("-b", "--benchmark", help="The suite that the tasks come from.")
@click.option("-n", "--sample", "sample_size", type=int, help="How many tasks to check.")
@click.option("-t", "--task", "task_ids", multiple=True, metavar="ID", help="Check this task. Repeatable.")
def validate(config: str, **flags: Any) -> int:
    """Check the config, the server's start and each task's soundness, with no model."""
    import anyio

    from mcpbr_action.cli._origin import origin_of
    from mcpbr_action.core.errors import McpbrError
    from mcpbr_action.core.options import RunOptions
    from mcpbr_action.core.project import Checkout, load_project
    from mcpbr_action.core.text import loggable
    from mcpbr_action.pipeline import validation

    checkout = Checkout(Path.cwd())
    overrides = {key: value for key, value in flags.items() if value not in (None, ())}
    if flags["task_ids"]:
        overrides.setdefault("sample_size", None)
    project = load_project(checkout, checkout.yaml(config), os.environ, overrides)

    def say(text: str) -> None:
        click.echo(loggable(project.redact(text)))

    try:
        found = anyio.run(validation.validate, project, RunOptions(os.environ, origin_of(checkout)), say)
    except McpbrError as error:
        raise type(error)(project.redact(str(error)), project.redact(error.log)) from None
    say(validation.summary(found, project.config.exclude_task_ids))
    return validation.exit_status(found)
