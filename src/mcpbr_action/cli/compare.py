"""`mcpbr-action compare`."""

from pathlib import Path

import click

from mcpbr_action.cli.flags import gate_options, gate_with
from mcpbr_action.util.text import loggable, loggable_json


@click.command()
@click.argument("reference", type=click.Path(path_type=Path))
@click.argument("run", type=click.Path(path_type=Path))
@gate_options
@click.option("--json", "as_json", is_flag=True, help="Print the record, as in results.json.")
@click.option("--markdown", is_flag=True, help="Print the pull request's comment.")
def compare(
    reference: Path,
    run: Path,
    regression_threshold: float | None,
    fail_on: str | None,
    as_json: bool,
    markdown: bool,
) -> int:
    """Gate the saved RUN against the saved REFERENCE. It needs no Docker and no key."""
    from mcpbr_action.gate.fail_on import parse_fail_on
    from mcpbr_action.gate.verdict import compare_saved
    from mcpbr_action.record.store import read_run
    from mcpbr_action.report.console import console_summary

    kinds, before, now = parse_fail_on(fail_on), read_run(reference), read_run(run)
    now.metadata.gate = gate_with(now.metadata.gate, regression_threshold)
    result = compare_saved(before, now, str(reference))
    if as_json:
        click.echo(loggable_json(result.model_dump_json(indent=1)))
    elif markdown:
        from mcpbr_action.report.markdown import render_summary

        click.echo(loggable(render_summary(result)))
    else:
        click.echo(console_summary(result))
    return result.job_status(kinds)
