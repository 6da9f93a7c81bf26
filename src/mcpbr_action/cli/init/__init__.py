"""`mcpbr-action init`."""

import contextlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mcpbr_action.cli.advice import McpbrAdvice, QuotingAdvice
from mcpbr_action.cli.flags import DEFAULT_CONFIG
from mcpbr_action.util.errors import McpbrError, UsageError
from mcpbr_action.util.files import write_file
from mcpbr_action.util.text import loggable

if TYPE_CHECKING:
    from mcpbr_action.config.checkout import Checkout
    from mcpbr_action.config.mcp_json import ServerEntry


class _Init(QuotingAdvice, McpbrAdvice):
    pass


@click.command(cls=_Init)
@click.argument("command", required=False)
@click.option("-o", "--output", default=DEFAULT_CONFIG, show_default=True, metavar="FILE", help="The config.")
@click.option("--server", metavar="NAME", help="Which of .mcp.json's servers is yours.")
@click.option("--dockerfile", metavar="FILE", help="Build the server from this Dockerfile.")
@click.option("--no-start", is_flag=True, help="Do not start the server, and so write no scenarios.")
@click.option("--force", is_flag=True, help="Replace files that exist.")
def init(
    command: str | None, output: str, server: str | None, dockerfile: str | None, no_start: bool, force: bool
) -> int:
    """Write a config, a workflow and first scenarios.

    COMMAND starts your server, and goes in quotes; it may also be a URL. Without it, the server is looked for
    in .mcp.json and in the project's own files.
    """
    from mcpbr_action.cli.init.own_server import servers_folder

    if command is not None and server:
        raise UsageError("--server chooses from .mcp.json; give it or a COMMAND, not both.")
    is_open = command is None and not (server or dockerfile or os.path.lexists(output))
    if (folder := servers_folder(_here()) if is_open else ".") != ".":
        _say(f"The server is in {folder}, so the paths and the command below start from there.")
    with contextlib.chdir(folder):
        _set_up(command, output, server, dockerfile, start=not no_start, force=force)
    return 0


def _here() -> "Checkout":
    from mcpbr_action.config.checkout import Checkout
    from mcpbr_action.config.workspaces import repository_of

    return Checkout(Path.cwd(), within=repository_of(Path.cwd()))


def _set_up(
    command: str | None, output: str, server: str | None, dockerfile: str | None, *, start: bool, force: bool
) -> None:
    from mcpbr_action.cli.init import starter_files
    from mcpbr_action.util.files import read_text

    checkout = _here()
    folder = checkout.subfolder.as_posix()
    workflow = checkout.display(starter_files.workflow_for(checkout.top, folder))
    kept = [name for name in (output, workflow, starter_files.PACK) if not force and os.path.lexists(name)]
    if output in kept and workflow in kept:
        raise UsageError(f"{output} and {workflow} exist already; --force replaces them.")
    if output in kept:
        files = {output: read_text(Path(output), output, errors="replace")}
    else:
        entry, dockerfile = _server_and_dockerfile(checkout, command, server, dockerfile)
        files = _files_for(checkout, output, entry, dockerfile, start=start)
    files[workflow] = starter_files.workflow_text(
        checkout.display(checkout.path(output)), files[output], folder
    )
    for name, text in files.items():
        if name not in kept:
            write_file(name, text.encode())
        _say(f"Kept {name}, which exists; --force replaces it." if name in kept else f"Wrote {name}.")
    key = [] if starter_files.CHECKS_ALONE in files[output] else ["ANTHROPIC_API_KEY"]
    needed = ", ".join([*key, *starter_files.needed_variables(files[output])])
    first = f"Set {needed} here and in the repository's secrets, then" if needed else "It needs no key:"
    _say(f"{first} try `mcpbr-action run -c {output}`.")


def _server_and_dockerfile(
    checkout: "Checkout", command: str | None, wanted: str | None, dockerfile: str | None
) -> tuple["ServerEntry | None", str | None]:
    from mcpbr_action.cli.init.own_server import DOCKERFILE, chosen_server

    if dockerfile and command is None and not wanted:
        return None, dockerfile
    entry = chosen_server(checkout, command, wanted, _say)
    if entry is None and checkout.path(DOCKERFILE).is_file():
        _say(f"Taking what {DOCKERFILE} starts as this project's server.")
        return None, DOCKERFILE
    return entry, dockerfile


def _files_for(
    checkout: "Checkout", output: str, entry: "ServerEntry | None", dockerfile: str | None, *, start: bool
) -> dict[str, str]:
    from mcpbr_action.cli.init.own_server import is_unbuilt, with_build
    from mcpbr_action.cli.init.starter_files import EXAMPLE, PACK, SafeSettings, config_text

    if not (entry or dockerfile):
        _say("No server was found here, so the config has an example; put your own in its place.")
        return {output: EXAMPLE}
    safe = SafeSettings(checkout.path("."), os.environ)
    as_given = safe.settings(entry) if entry else {}
    server = with_build(checkout, as_given, dockerfile)
    if entry and entry.cwd:
        _say(f"The server will start in this folder, not in its `cwd`: check the paths in {output}.")
    if entry and entry.env_file:
        _say(f"Its `envFile` is left out: put what the server needs into `env` in {output}, as ${{NAME}}.")
    if server.get("command") in ("docker", "podman"):
        _say(f"The server already gets a container: in {output}, give its `image` and the command inside it.")
    pack = None
    # A build would change the user's own folder, so the server starts as it is.
    if start and entry and not dockerfile:
        own = {"command": entry.command} if "venv/" in entry.command else {}
        if not own and "venv/" in server.get("command", "") and Path(server["command"]).exists():
            own = {"command": server["command"]}
        try:
            pack = _pack(checkout, as_given | own, os.environ | safe.variables)
        except McpbrError as error:
            unbuilt = f"It is not built here yet; `build` in {output} says how."
            _say(unbuilt if is_unbuilt(checkout, server) else f"{error}\n{error.log}".strip())
            _say(
                "No scenarios were written. Once the server starts, the same command with --force adds them."
            )
    return {output: config_text(server, with_pack=bool(pack)), **({PACK: pack} if pack else {})}


def _pack(checkout: "Checkout", settings: dict[str, Any], environ: Mapping[str, str]) -> str:
    from mcpbr_action.cli.signals import run_until_signalled
    from mcpbr_action.config.project import load_project
    from mcpbr_action.config.server_line import server_config
    from mcpbr_action.server.launcher import local_server
    from mcpbr_action.tasks.scenarios.starter import starter_pack

    async def from_its_tools() -> str:
        project = load_project(checkout, server_config("the server's settings", settings), environ, {})
        _say("Starting the server, to list its tools.")
        server = local_server(project.config.mcp_server, checkout, project.redact)
        async with server.start(None, None) as session:
            return starter_pack(session.info.tools)

    return run_until_signalled(from_its_tools)


def _say(line: str) -> None:
    click.echo(loggable(line))
