"""`mcpbr-action demo`."""

import contextlib
import os
import tempfile
from datetime import UTC, datetime
from pathlib import Path

import click

from mcpbr_action.cli.flags import DEFAULT_CONFIG
from mcpbr_action.util.errors import InfraError, UsageError
from mcpbr_action.util.text import loggable


@click.command()
@click.option("--live", is_flag=True, help="Use a real model, with ANTHROPIC_API_KEY. Spends at most $2.")
@click.option(
    "--output-dir", metavar="DIR", default="mcpbr-demo", show_default=True, help="For the two runs."
)
def demo(live: bool, output_dir: str) -> int:
    """Show a whole review. It records a reference for an example server, breaks it, and comments."""
    import anyio

    from mcpbr_action.config.checkout import Checkout
    from mcpbr_action.config.project import load_project
    from mcpbr_action.demo import example
    from mcpbr_action.demo.scripted_model import ScriptedModel
    from mcpbr_action.record import store
    from mcpbr_action.record.base import Origin
    from mcpbr_action.record.run import Run
    from mcpbr_action.report.markdown import render_summary
    from mcpbr_action.run.request import ReferenceFile, RunRequest
    from mcpbr_action.run.terminal import run_in_terminal

    results = Path(output_dir).resolve()
    if results.is_file():
        raise UsageError(f"{output_dir} is a file; --output-dir must name a folder.")
    image = anyio.run(_ready_image)
    with contextlib.ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="mcpbr-demo-")))
        environ = dict(os.environ)
        if not live:
            click.echo(
                "The model in this demo is scripted. The containers, the server and the grading are real."
            )
            environ |= stack.enter_context(ScriptedModel(example.policy)).environ
        example.create(root, image)

        def measure(ref: str, reference: ReferenceFile | None = None) -> Run:
            checkout, overrides = Checkout(root), {"output_dir": str(results / ref)}
            # It has no alerts: the user's own channels must not hear of a regression that is staged.
            request = RunRequest(
                project=load_project(checkout, checkout.yaml(DEFAULT_CONFIG), environ, overrides),
                environ=environ,
                origin=Origin(timestamp=datetime.now(UTC), ref=ref, pull_request=1 if reference else None),
                reference=reference,
                becomes_reference=reference is None,
                scripted_model=not live,
            )
            run = run_in_terminal(request)
            if run.exit_code == 130:
                raise click.Abort
            if not run.complete:
                raise InfraError("The demo stopped; the cause is above.")
            return run

        click.secho("\n1. A push to main records the reference.\n", bold=True)
        measure("main")
        click.secho(f"\n2. A pull request breaks the tool {example.BROKEN_TOOL}.\n", bold=True)
        example.break_tool(root)
        run = measure("pull-request", ReferenceFile(results / "main"))
    click.secho("\n3. The pull request gets this comment.\n", bold=True)
    click.echo(loggable(render_summary(run)))
    page = results / "pull-request" / store.REPORT
    click.echo(loggable(f"\nEvery trial, step by step: {page}"))
    return 0


async def _ready_image() -> str:
    """Asked first, so that a machine with no engine or no image hears of that and nothing else."""
    from mcpbr_action.sandbox.engine import open_engine

    async with open_engine(os.environ, click.echo) as engine:
        return await engine.image(engine.runner_image)
