"""`mcpbr-action studio`."""

import os
from pathlib import Path

import click

from mcpbr_action.util.errors import UsageError


@click.command()
@click.option(
    "-c", "--config", "configs", multiple=True, metavar="FILE", help="A config besides mcpbr*.yaml."
)
@click.option("--results", default="mcpbr-results", show_default=True, metavar="DIR", help="Holds the runs.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="By default, any free one.")
def studio(configs: tuple[str, ...], results: str, port: int) -> int:
    """Serve a local web app. It checks servers, edits scenarios and shows runs."""
    from mcpbr_action.config.checkout import Checkout
    from mcpbr_action.studio.app import serve
    from mcpbr_action.studio.history import History
    from mcpbr_action.studio.project_files import ProjectFiles

    checkout = Checkout(Path.cwd())
    workspace = ProjectFiles(checkout, os.environ, configs)
    for name in (*configs, results):
        if not workspace.holds(name):
            raise UsageError(f"{name} is outside this folder; start the studio in a folder that holds it.")
    for name in configs:
        if not checkout.path(name).is_file():
            raise UsageError(f"There is no file {name}; correct --config.")
    if checkout.path(results).is_file():
        raise UsageError(f"{results} is a file; --results must name the folder that holds the runs.")
    serve(
        workspace,
        History(checkout.path(results)),
        port,
        lambda address: click.echo(f"The studio is at {address}\nPress Ctrl-C to stop it."),
    )
    return 0
