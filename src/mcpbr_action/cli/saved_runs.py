"""The commands that read saved runs: `compare`, `report`, `badge` and `merge`."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from mcpbr_action.alerts.settings import Alerts
from mcpbr_action.cli.flags import (
    accept_option,
    alert_options,
    fail_on_option,
    gate_options,
    gate_with,
    with_alert_flags,
)
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.files import write_file
from mcpbr_action.util.text import loggable, loggable_json

if TYPE_CHECKING:
    from mcpbr_action.record.run import Run


@click.command()
@click.argument("reference", type=click.Path(path_type=Path))
@click.argument("run", type=click.Path(path_type=Path))
@click.argument("more", nargs=-1, metavar="[RUN]...", type=click.Path(path_type=Path))
@gate_options
@accept_option
@click.option("--json", "as_json", is_flag=True, help="Print the record, as in results.json.")
@click.option("--markdown", is_flag=True, help="Print the pull request's comment.")
def compare(
    reference: Path,
    run: Path,
    more: tuple[Path, ...],
    regression_threshold: float | None,
    fail_on: str | None,
    accept: bool,
    as_json: bool,
    markdown: bool,
) -> int:
    """Gate the saved RUN against the saved REFERENCE. It needs no Docker and no key.

    Runs on different models, two or more, are set side by side instead, with no verdict.
    """
    from mcpbr_action.gate.verdict import compare_saved, parse_fail_on
    from mcpbr_action.record.store import read_run
    from mcpbr_action.report.console import console_summary
    from mcpbr_action.report.side_by_side import differ_in_model

    kinds, runs = parse_fail_on(fail_on), list(map(read_run, (reference, run, *more)))
    # Whoever asks for a gate gets one or an error, and never a pass that judged nothing.
    if differ_in_model(runs) and fail_on is None and regression_threshold is None:
        click.echo(_side_by_side(runs, as_json=as_json, markdown=markdown))
        return 0
    if more:
        raise UsageError("The gate takes two runs; more are only set side by side, when their models differ.")
    before, now = runs
    now.metadata.gate = gate_with(now.metadata.gate, regression_threshold)
    now.metadata.accepted |= accept
    result = compare_saved(before, now, str(reference))
    if as_json:
        click.echo(loggable_json(result.model_dump_json(indent=1)))
    elif markdown:
        from mcpbr_action.report.markdown import render_summary

        click.echo(loggable(render_summary(result)))
    else:
        click.echo(console_summary(result))
    return result.job_status(kinds)


def _side_by_side(runs: Sequence["Run"], *, as_json: bool, markdown: bool) -> str:
    from mcpbr_action.report.console import side_by_side_summary
    from mcpbr_action.report.side_by_side import SideBySide

    report = SideBySide.of(runs)
    if as_json:
        return loggable_json(json.dumps(report.as_data(), indent=1))
    if markdown:
        from mcpbr_action.report.markdown import render_side_by_side

        return loggable(render_side_by_side(report))
    return side_by_side_summary(report)


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
def report(folder: Path) -> int:
    """Write a saved run's views again. They are report.html, summary.md and junit.xml."""
    from mcpbr_action.record import store
    from mcpbr_action.run.outputs import report_page, short_views
    from mcpbr_action.util.files import replace_file

    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder; name the one that holds {store.RESULTS}.")
    run = store.read_run(folder)
    for name, content in (short_views(run) | {store.REPORT: report_page(run, folder)}).items():
        replace_file(folder / name, content)
    click.echo(loggable(str(folder / store.REPORT)))
    return 0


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


class MergeOptions(NamedTuple):
    output_dir: Path
    fail_on: frozenset[str] | None
    alerts: Alerts


@click.command()
@click.argument("folders", nargs=-1, required=True, metavar="DIR...", type=click.Path(path_type=Path))
@click.option(
    "--output-dir", required=True, metavar="DIR", type=click.Path(path_type=Path), help="The run folder."
)
@fail_on_option
@accept_option
@alert_options
def merge(folders: tuple[Path, ...], **flags: Any) -> int:
    """Join shards' run folders into one run, with one verdict."""
    from mcpbr_action.alerts.send import send_alerts
    from mcpbr_action.report.console import console_summary
    from mcpbr_action.run.merge import merge_folders

    options = merge_options(flags, os.environ)
    run = merge_folders(folders, options.output_dir, accept=flags["accept"])
    click.echo(console_summary(run))
    send_alerts(run, options.alerts, click.echo)
    return run.job_status(options.fail_on)


def merge_options(flags: Mapping[str, Any], environ: Mapping[str, str]) -> MergeOptions:
    from mcpbr_action.gate.verdict import parse_fail_on

    alerts = Alerts.of(with_alert_flags(flags, environ))
    return MergeOptions(flags["output_dir"], parse_fail_on(flags["fail_on"]), alerts)
