"""How a server is built when nobody says: by its project's lock file. Every such guess is made here."""

import re
from collections.abc import Sequence
from pathlib import Path

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.server import ServerConfig
from mcpbr_action.config.toolchain import compiled, node, python
from mcpbr_action.config.toolchain.documented import documented_arguments
from mcpbr_action.config.toolchain.files import Files, OwnServer, State
from mcpbr_action.config.workspaces import folders_with
from mcpbr_action.util.json_data import Json

_PROJECT_FILES = (node.MANIFEST, python.MANIFEST, "requirements.txt", "go.mod", "Cargo.toml")
_NO_PRODUCT = re.compile(r"(test|example|sample|demo|fixture|template|doc|client)s?|testdata|e2e|third.party")


def guessed_settings(checkout: Checkout, argv: Sequence[str], state: State, *, in_container: bool) -> Json:
    """The keys of `mcp_server` that let `argv` start. It is empty where there is nothing to build.

    Only for a `clean` state may it have `args`: a loaded config knows its secrets by their place in them.
    """
    files = Files(checkout.path("."), checkout.top, state, in_container)
    guesses = (language.settings(files, argv) for language in (python, node, compiled))
    return next(filter(None, guesses), {})


def with_its_build(
    server: ServerConfig, checkout: Checkout, state: State, *, in_container: bool
) -> ServerConfig:
    """`server` as it is run. One with a build or an image of its own is left alone."""
    if server.build == "none":
        return server.model_copy(update={"build": None})
    if server.build or server.image or server.dockerfile or not server.command:
        return server
    guessed = guessed_settings(checkout, server.argv, state, in_container=in_container)
    return server.with_guessed(guessed) if guessed else server


def own_servers(checkout: Checkout) -> list[list[str]]:
    """The commands that start the MCP servers in this folder or its workspace, the likeliest first."""
    files = Files(checkout.path("."), checkout.top, "clean", in_container=True)
    return [[*each.argv, *documented_arguments(files, each)] for each in _servers(files)]


def folders_with_servers(checkout: Checkout) -> list[Path]:
    """Those below this one that are projects of their own, with an MCP server."""
    root = checkout.path(".")
    projects = sorted({folder for name in _PROJECT_FILES for folder in folders_with(name, root)} - {root})
    found: list[Path] = []
    for folder in projects:
        if any(map(_NO_PRODUCT.fullmatch, folder.relative_to(root).parts)):
            continue
        files = Files(folder, checkout.top, "clean", in_container=True)
        if not any(map(folder.is_relative_to, found)) and _servers(files):
            found.append(folder)
    return found


def _servers(files: Files) -> list[OwnServer]:
    found: dict[tuple[str, ...], OwnServer] = {}
    for language in (compiled, python, node):
        for server in language.servers(files):
            found.setdefault(tuple(server.argv), server)
    return list(found.values())
