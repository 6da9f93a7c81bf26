"""An HTTP server that was started on this machine."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from urllib.parse import urlsplit

import anyio
from mcp.client._transport import TransportStreams

from mcpbr_action.config.server import ServerConfig
from mcpbr_action.sandbox.interface import Process
from mcpbr_action.server.http import HttpLink
from mcpbr_action.server.link import Program
from mcpbr_action.server.tunnel import port_of


async def is_listening(url: str) -> bool:
    with anyio.move_on_after(2):
        try:
            async with await anyio.connect_tcp(str(urlsplit(url).hostname), int(port_of(url))):
                return True
        except OSError:
            pass
    return False


class LoopbackLink(Program):
    def __init__(self, process: Process, config: ServerConfig) -> None:
        super().__init__(process)
        self._config = config

    @asynccontextmanager
    async def open(self) -> AsyncIterator[TransportStreams]:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self.watch)
            while not await is_listening(str(self._config.url)):  # noqa: ASYNC110
                await anyio.sleep(0.05)
            async with HttpLink(self._config).open() as streams:
                yield streams
            tasks.cancel_scope.cancel()
