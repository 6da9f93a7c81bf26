"""Builds, starts and talks to the MCP server under test."""

from collections.abc import Sequence
from pathlib import Path

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.server import ServerConfig
from mcpbr_action.core.probing import Probeable
from mcpbr_action.sandbox.interface import Engine
from mcpbr_action.util.secrets import Redactor

__all__ = ["local_server", "prepare_server"]


def prepare_server(
    config: ServerConfig, checkout: Checkout, engine: Engine, *, answers: Sequence[Path], redact: Redactor
) -> Probeable:
    """Nothing is built or started until the first `start`. The server never sees the paths in `answers`."""
    # Imported here because `mcp` is slow to import, and many commands start no server.
    from mcpbr_action.server.image import ServerImages
    from mcpbr_action.server.servers import ContainerServer, RemoteServer

    if config.command is None:
        return RemoteServer(config, redact)
    return ContainerServer(config, engine, ServerImages(config, checkout, engine, answers, redact), redact)


def local_server(config: ServerConfig, checkout: Checkout, redact: Redactor) -> Probeable:
    """The server as a plain subprocess of this one, or the remote one. It needs no Docker."""
    if config.command is None:
        from mcpbr_action.server.servers import RemoteServer

        return RemoteServer(config, redact)
    from mcpbr_action.server.local import LocalServer

    return LocalServer(config, checkout, redact)
