"""How a server is built when nobody says: by its project's lock file. Every such guess is made here."""

from collections.abc import Sequence

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.server import ServerConfig
from mcpbr_action.config.toolchain import compiled, node, python
from mcpbr_action.config.toolchain.files import Files, State
from mcpbr_action.util.json_data import Json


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
    return [argv for language in (compiled, python, node) for argv in language.servers(files)]
