"""An HTTP connection that the engine has turned into a program's standard streams."""

import contextlib
import socket
import ssl
import struct
from collections.abc import Iterator
from typing import Any

import anyio

STDERR = 2


class Connection:
    def __init__(self, hijacked: Any) -> None:
        self._response = hijacked._response
        self.socket: socket.socket = getattr(hijacked, "_sock", hijacked)
        self.socket.settimeout(None)
        self._writing = anyio.Lock(fast_acquire=True)
        self._thread = anyio.CapacityLimiter(1)

    async def send(self, data: bytes) -> None:
        try:
            async with self._writing:
                if rest := data[self._send_at_once(data) :]:
                    await anyio.to_thread.run_sync(
                        self.socket.sendall, rest, abandon_on_cancel=True, limiter=self._thread
                    )
        except OSError as error:
            raise BrokenPipeError from error

    def _send_at_once(self, data: bytes) -> int:
        """As much as there is room for. The way through a thread takes longer than most tool calls."""
        if isinstance(self.socket, ssl.SSLSocket):
            return 0
        try:
            return self.socket.send(data, socket.MSG_DONTWAIT)
        except BlockingIOError:
            return 0

    def frames(self) -> Iterator[tuple[int, bytes]]:
        """Each piece of output with the number of its stream, until the connection ends. It blocks."""
        # Early output can arrive with the headers. Only this buffer has it; the bare socket does not.
        reader = self._response.raw._fp.fp
        with contextlib.suppress(OSError):
            while len(header := reader.read(8)) == 8:
                stream, size = struct.unpack(">BxxxL", header)
                yield stream, reader.read(size)

    def shut(self, how: int) -> None:
        with contextlib.suppress(OSError):
            socket.socket.shutdown(self.socket, how)

    def close(self) -> None:
        self.shut(socket.SHUT_RDWR)
        self._response.close()
