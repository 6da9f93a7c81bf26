"""`mcpbr-action merge`."""

from pathlib import Path

import click

from mcpbr_action.cli._gating import fail_on_option, parse_fail_on


@click.command()
@click.argument("folders", nargs=-1, required=True, metavar="DIR...", type=click.Path(path_type=Path))
@click.option(
    "--output-dir", required=True, metavar="DIR", type=click.Path(path_type=Path), help="The run folder."
)
@fail_on_option
def merge(folders: tuple[Path, ...], output_dir: Path, fail_on: str | None) -> int:
    """Join the run folders of shards into one run, with one verdict."""
    from mcpbr_action.pipeline.merging import merge_folders
    from mcpbr_action.report.console import console_summary

    kinds = parse_fail_on(fail_on)
    run = merge_folders(folders, output_dir)
    click.echo(console_summary(run))
    return run.job_status(kinds)
