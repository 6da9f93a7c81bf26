"""`mcpbr-action report`."""

from pathlib import Path

import click

from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.text import loggable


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
        try:
            replace_file(folder / name, content)
        except OSError as error:
            raise UsageError(f"Cannot write {folder / name}: {error.strerror}.") from None
    click.echo(loggable(str(folder / store.REPORT)))
    return 0
