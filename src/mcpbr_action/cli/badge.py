"""`mcpbr-action badge`."""

from pathlib import Path

import click

from mcpbr_action.util.files import write_file
from mcpbr_action.util.text import loggable


@click.command()
@click.argument("results", type=click.Path(path_type=Path))
@click.option("--out", default="badge.svg", show_default=True, metavar="FILE", help="The SVG to write.")
@click.option("--endpoint-out", metavar="FILE", help="Also write JSON for a shields.io endpoint badge.")
@click.option("--with-score", is_flag=True, help="Show the score beside the letter.")
def badge(results: Path, out: str, endpoint_out: str | None, with_score: bool) -> int:
    """Make a badge of the checks' grade. RESULTS is a run folder or a results file."""
    from mcpbr_action.record.store import read_run
    from mcpbr_action.report.badge import badge_svg, shields_endpoint

    run = read_run(results)
    write_file(out, badge_svg(run, with_score=with_score).encode())
    if endpoint_out:
        write_file(endpoint_out, shields_endpoint(run, with_score=with_score).encode())
    click.echo(loggable(f"Wrote {' and '.join(filter(None, [out, endpoint_out]))}."))
    return 0
