"""`mcpbr-action merge`."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import click

from mcpbr_action.cli._alerting import alert_options, with_alert_flags
from mcpbr_action.cli._gating import fail_on_option
from mcpbr_action.core.alerts import Alerts
from mcpbr_action.util.errors import UsageError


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
    from mcpbr_action.alerts import send_alerts
    from mcpbr_action.pipeline.merging import merge_folders
    from mcpbr_action.report.console import console_summary

    options = _interpret(flags, os.environ)
    run = merge_folders(folders, options.output_dir)
    click.echo(console_summary(run))
    send_alerts(run, options.alerts, click.echo)
    return run.job_status(options.fail_on)


def parse(argv: list[str], environ: Mapping[str, str]) -> MergeOptions:
    """What these flags ask of `mcpbr-action merge`, for a caller that brings the folders itself."""
    try:
        flags = merge.make_context("merge", [".", *argv], help_option_names=[]).params
    except click.ClickException as error:
        raise UsageError(f"merge: {error.format_message()}") from None
    if flags["folders"][1:]:
        raise UsageError("The merge fetches the shards itself, so `extra-args` may hold only its flags.")
    return _interpret(flags, environ)


def _interpret(flags: Mapping[str, Any], environ: Mapping[str, str]) -> MergeOptions:
    from mcpbr_action.core.options import parse_fail_on

    alerts = Alerts.of(with_alert_flags(flags, environ))
    return MergeOptions(flags["output_dir"], parse_fail_on(flags["fail_on"]), alerts)
