"""`mcpbr-action merge`."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import click

from mcpbr_action.alerts.settings import Alerts
from mcpbr_action.cli.flags import alert_options, fail_on_option, with_alert_flags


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
@alert_options
def merge(folders: tuple[Path, ...], **flags: Any) -> int:
    """Join shards' run folders into one run, with one verdict."""
    from mcpbr_action.alerts.send import send_alerts
    from mcpbr_action.report.console import console_summary
    from mcpbr_action.run.merge import merge_folders

    options = merge_options(flags, os.environ)
    run = merge_folders(folders, options.output_dir)
    click.echo(console_summary(run))
    send_alerts(run, options.alerts, click.echo)
    return run.job_status(options.fail_on)


def merge_options(flags: Mapping[str, Any], environ: Mapping[str, str]) -> MergeOptions:
    from mcpbr_action.gate.verdict import parse_fail_on

    alerts = Alerts.of(with_alert_flags(flags, environ))
    return MergeOptions(flags["output_dir"], parse_fail_on(flags["fail_on"]), alerts)
