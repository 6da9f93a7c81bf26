"""The stand-in for one started server: our end of the relay."""

import ssl
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial

import anyio
import anyio.lowlevel
from anyio.abc import TaskGroup

from mcpbr_action.sandbox.interface import Process
from mcpbr_action.upstream import relay
from mcpbr_action.upstream.connection import BODY_KEPT, NOT_TRUSTED, Connection
from mcpbr_action.upstream.interface import Reply, Request
from mcpbr_action.util.concurrency import plain_task_group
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
        self._sending = anyio.Lock(fast_acquire=True)

    async def send(self, frames: bytes) -> None:
        # Half a frame would spoil the relay for the next server.
        with anyio.CancelScope(shield=True), suppress(BrokenPipeError):  # `receive` reports it.
            async with self._sending:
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
        self.fetch: Callable[[Request], Awaitable[Reply]] | None = None
        """Takes the place of `respond`, for replies that have to be waited for."""
        self.body_kept = BODY_KEPT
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
        async with plain_task_group() as fetching:
            await self._serve(streams, partial(self._reply, streams, fetching))

    async def _serve(self, streams: RelayStreams, reply: Callable[[int, Request], Reply | None]) -> None:
        while True:
            kind, number, data = await streams.receive()
            if kind == relay.CROWDED:
                self._troubles[CROWDED] = None
            elif kind == relay.CLOSE:
                closed = self._connections.pop(number, None)
                self._hung_up |= bool(closed and closed.is_tls and not closed.was_used)
                await streams.send(relay.frame(relay.CLOSE, number))
            else:
                if number not in self._connections:
                    self._connections[number] = Connection(
                        self._context, partial(reply, number), self.body_kept
                    )
                if not (connection := self._connections[number]).ended:
                    await self._send(streams, number, connection, connection.receive(data))
            if self._in_a_row > MOST_REQUESTS:
                await anyio.sleep(_PAUSE_SECONDS)

    async def _send(self, streams: RelayStreams, number: int, connection: Connection, answer: bytes) -> None:
        self._trusted |= connection.is_tls and connection.was_used
        if connection.trouble:
            self._troubles[connection.trouble] = None
        frames = relay.frame(relay.DATA, number, answer) if answer else b""
        if frames := frames + relay.frame(relay.CLOSE, number) * connection.ended:
            await streams.send(frames)

    def _reply(
        self, streams: RelayStreams, fetching: TaskGroup, number: int, request: Request
    ) -> Reply | None:
        async def answer_later(fetch: Callable[[Request], Awaitable[Reply]]) -> None:
            reply = await fetch(request)
            if (connection := self._connections.get(number)) and not connection.ended:
                await self._send(streams, number, connection, connection.resume(reply))

        self._in_a_row += 1
        if self._in_a_row > MOST_REQUESTS:
            self._troubles[FLOOD] = None
            return Reply(503)
        if self.fetch is None:
            return self.respond(request)
        fetching.start_soon(answer_later, self.fetch)
        return None
