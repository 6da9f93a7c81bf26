"""`mcpbr-action record`."""

import os
from pathlib import Path
from typing import Any

import click

from mcpbr_action.cli.flags import config_option, configured_project
from mcpbr_action.util.text import loggable


@click.command()
@config_option
@click.option("-m", "--model", help="The agent's model.")
@click.option("-t", "--task", "task_ids", multiple=True, metavar="ID", help="Record this task. Repeatable.")
@click.option(
    "--trials", type=int, help="Attempts at each task, for an agent that takes several ways.  [default: 1]"
)
@click.option("--budget", type=float, metavar="USD", help="The most that the run may spend.")
@click.option("--keep-failed", is_flag=True, help="Also save the traffic of a trial that fails.")
@click.option("--output-dir", metavar="DIR", help="Keep the run's report and transcripts here.")
def record(**flags: Any) -> int:
    """Save the scenarios' real HTTP traffic, to commit.

    It runs them once, with your real credentials.
    """
    from mcpbr_action.config.checkout import Checkout
    from mcpbr_action.run import recording
    from mcpbr_action.run.request import RunRequest, local_origin
    from mcpbr_action.util.concurrency import run_with_signals

    checkout = Checkout(Path.cwd())
    # Each trial changes a real account, so the config's `trials` is not taken for granted.
    project = configured_project(
        flags | {"trials": 1 if flags["trials"] is None else flags["trials"]}, os.environ, checkout
    )
    request = RunRequest(project, os.environ, local_origin(checkout))
    run, recorded = run_with_signals(
        lambda interruption: recording.record(
            request, interruption, keep_failed=flags["keep_failed"], keep_run=bool(flags["output_dir"])
        )
    )
    click.echo(loggable(project.redact("\n".join(recording.summary(project, run, recorded)))))
    return recording.exit_status(run, recorded)
