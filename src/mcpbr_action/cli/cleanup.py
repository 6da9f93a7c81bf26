"""`mcpbr-action cleanup`."""

import os

import click

from mcpbr_action.cli.advice import McpbrAdvice
from mcpbr_action.util.text import loggable


@click.command(cls=McpbrAdvice)
@click.option("--dry-run", is_flag=True, help="Only list them.")
@click.option("--run", "run_id", metavar="ID", help="Only what this run left.")
@click.option("-f", "--force", is_flag=True, hidden=True, expose_value=False)
def cleanup(dry_run: bool, run_id: str | None) -> int:
    """Remove what killed runs left in Docker. Runs in progress keep theirs."""
    import anyio

    from mcpbr_action.sandbox.leftovers import remove_leftovers

    things = anyio.run(lambda: remove_leftovers(os.environ, dry_run=dry_run, run_id=run_id))
    lines = [f"{'Would remove' if dry_run else 'Removed'} {thing}." for thing in things]
    click.echo(loggable("\n".join(lines) or "Nothing was left behind."))
    return 0
