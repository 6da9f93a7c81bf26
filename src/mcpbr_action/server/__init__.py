"""Builds, starts and talks to the MCP server under test."""

from collections.abc import Sequence
from pathlib import Path

from mcpbr_action.core.config import ServerConfig
from mcpbr_action.core.containers import Engine
from mcpbr_action.core.project import Checkout
from mcpbr_action.core.protocols import Server
from mcpbr_action.core.secrets import Redactor

__all__ = ["prepare_server"]


def prepare_server(
    config: ServerConfig, checkout: Checkout, engine: Engine, *, answers: Sequence[Path], redact: Redactor
) -> Server:
    """Nothing is built or started until the first `start`. The server never sees the paths in `answers`."""
    # Imported here because `mcp` is slow to import, and many commands start no server.
    from mcpbr_action.server.image import Images
    from mcpbr_action.server.servers import ContainerServer, RemoteServer

    if config.command is None:
        return RemoteServer(config, redact)
    return ContainerServer(config, engine, Images(config, checkout, engine, answers, redact), redact)
