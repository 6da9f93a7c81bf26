"""The stand-in for one started server: our end of the relay."""

import ssl
from collections.abc import Callable, Sequence
from contextlib import suppress

import anyio
import anyio.lowlevel

from mcpbr_action.sandbox.interface import Process
from mcpbr_action.upstream import relay
from mcpbr_action.upstream.connection import NOT_TRUSTED, Connection
from mcpbr_action.upstream.interface import Reply, Request
from mcpbr_action.util.errors import InfraError

MOST_REQUESTS = 1_000
"""Between two messages to the server."""
FLOOD = f"it sent more than {MOST_REQUESTS:,} requests in a row"
CROWDED = f"it held more than {relay.MOST_CONNECTIONS} connections open"

_PAUSE_SECONDS = 0.02


class RelayStreams:
    """The standard streams of a running relay, as frames."""

    def __init__(self, process: Process) -> None:
        self._process = process
        self._unread = bytearray()

    async def send(self, frames: bytes) -> None:
        # Half a frame would spoil the relay for the next server.
        with anyio.CancelScope(shield=True), suppress(BrokenPipeError):  # `receive` reports it.
            await self._process.send(frames)

    async def receive(self) -> tuple[int, int, bytes]:
        await anyio.lowlevel.checkpoint()
        await self._fill(start := relay.HEADER.size)
        kind, number, size = relay.HEADER.unpack_from(self._unread)
        await self._fill(end := start + size)
        data = bytes(self._unread[start:end])
        del self._unread[:end]
        return kind, number, data

    async def reset(self) -> None:
        """Returns once it listens, and all that an earlier server sent is gone."""
        await self.send(relay.frame(relay.RESET))
        while (await self.receive())[0] != relay.RESET:
            pass

    async def _fill(self, size: int) -> None:
        while len(self._unread) < size:
            if not (chunk := await self._process.receive()):
                raise InfraError("The seal's relay stopped.", self._process.stderr)
            self._unread += chunk


class RelayedStandIn:
    """A `StandIn`."""

    def __init__(self, context: ssl.SSLContext, credentials: Sequence[str]) -> None:
        self.respond: Callable[[Request], Reply] = lambda request: Reply()
        self.credentials = credentials
        self._context = context
        self._connections: dict[int, Connection] = {}
        self._troubles: dict[str, None] = {}
        self._in_a_row = 0
        self._hung_up = self._trusted = False

    @property
    def troubles(self) -> Sequence[str]:
        # Node refuses a certificate by hanging up, as any client may do with a spare connection.
        silently = {NOT_TRUSTED: None} if self._hung_up and not self._trusted else {}
        return list(self._troubles | silently)

    def expect_requests(self) -> None:
        """The server has been sent a message, so more requests are no flood."""
        self._in_a_row = 0

    async def serve(self, streams: RelayStreams) -> None:
        while True:
            kind, number, data = await streams.receive()
            if kind == relay.CROWDED:
                self._troubles[CROWDED] = None
            elif kind == relay.CLOSE:
                closed = self._connections.pop(number, None)
                self._hung_up |= bool(closed and closed.is_tls and not closed.was_used)
                await streams.send(relay.frame(relay.CLOSE, number))
            elif frames := self._answer(number, data):
                await streams.send(frames)
            if self._in_a_row > MOST_REQUESTS:
                await anyio.sleep(_PAUSE_SECONDS)

    def _answer(self, number: int, data: bytes) -> bytes:
        if number not in self._connections:
            self._connections[number] = Connection(self._context, self._reply)
        if (connection := self._connections[number]).ended:
            return b""
        answer = connection.receive(data)
        self._trusted |= connection.is_tls and connection.was_used
        if connection.trouble:
            self._troubles[connection.trouble] = None
        frames = relay.frame(relay.DATA, number, answer) if answer else b""
        return frames + relay.frame(relay.CLOSE, number) * connection.ended

    def _reply(self, request: Request) -> Reply:
        self._in_a_row += 1
        if self._in_a_row <= MOST_REQUESTS:
            return self.respond(request)
        self._troubles[FLOOD] = None
        return Reply(503)
