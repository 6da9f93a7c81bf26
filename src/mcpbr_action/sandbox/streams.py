"""The standard streams of a program in a container."""

import asyncio
import contextlib
import socket
import struct
import threading
from typing import Any

import anyio

from mcpbr_action.core.errors import EngineLost
from mcpbr_action.sandbox.client import Client

STDERR_LIMIT = 200_000
_STDERR = 2
_FRAMES_AHEAD = 64


class Clipped:
    """Keeps the start and the end of a stream of any length."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._data = bytearray()
        self.cut = 0

    def add(self, chunk: bytes) -> None:
        self._data += chunk
        if (excess := len(self._data) - self._limit) > 0:
            middle = self._limit // 2
            del self._data[middle : middle + excess]
            self.cut += excess

    @property
    def data(self) -> bytes:
        data, middle = bytes(self._data), self._limit // 2
        return data[:middle] + f"\n[{self.cut:,} bytes cut]\n".encode() + data[middle:] if self.cut else data


class Connection:
    """An HTTP connection that the engine has turned into a raw stream."""

    def __init__(self, hijacked: Any) -> None:
        self._response = hijacked._response
        self.socket: socket.socket = getattr(hijacked, "_sock", hijacked)
        self.socket.settimeout(None)
        # Early output can arrive with the headers. Only this buffer has it; the bare socket does not.
        self.reader = self._response.raw._fp.fp

    def shut(self, how: int) -> None:
        with contextlib.suppress(OSError):
            socket.socket.shutdown(self.socket, how)

    def close(self) -> None:
        self.shut(socket.SHUT_RDWR)
        self._response.close()


class Lifeline(Connection):
    """Attached to a container's first process. It ends when the container or the way to the engine does."""

    @property
    def is_cut(self) -> bool:
        try:
            # Nobody reads what the first process prints, so it can be thrown away, even below TLS.
            while socket.socket.recv(self.socket, 65_536, socket.MSG_DONTWAIT):
                pass
        except BlockingIOError:
            return False
        except OSError:
            pass
        return True


class Exec:
    """A core.containers.Process."""

    def __init__(self, client: Client, exec_id: str, connection: Connection, lifeline: Lifeline) -> None:
        self._client = client
        self._lifeline = lifeline
        self._id = exec_id
        self._connection = connection
        self._stderr = Clipped(STDERR_LIMIT)
        self._chunks: asyncio.Queue[bytes] = asyncio.Queue()
        self._room = threading.Semaphore(_FRAMES_AHEAD)
        self._ended = asyncio.Event()
        self._closed = False
        self._writing = anyio.CapacityLimiter(1)
        self._loop = asyncio.get_running_loop()
        threading.Thread(target=self._pump, daemon=True).start()

    @property
    def stderr(self) -> str:
        return self._stderr.data.decode(errors="replace")

    async def send(self, data: bytes) -> None:
        try:
            await anyio.to_thread.run_sync(
                self._connection.socket.sendall, data, abandon_on_cancel=True, limiter=self._writing
            )
        except OSError as error:
            raise BrokenPipeError from error

    async def close_input(self) -> None:
        self._connection.shut(socket.SHUT_WR)

    async def receive(self) -> bytes:
        chunk = await self._chunks.get()
        if chunk:
            self._room.release()
        else:
            self._chunks.put_nowait(chunk)
        return chunk

    async def wait(self) -> int:
        await self._ended.wait()
        while True:
            state = await self._client.call(
                "read an exit status", lambda api: api.exec_inspect(self._id), abandon=True
            )
            # A program whose streams were cut may well exit with 0, and its output is not whole.
            if self._lifeline.is_cut:
                raise EngineLost("A container stopped, or the connection to it broke, while a program ran.")
            if not state["Running"] and state["ExitCode"] is not None:
                return int(state["ExitCode"])
            await anyio.sleep(0.01)

    def close(self) -> None:
        self._closed = True
        self._connection.shut(socket.SHUT_RDWR)
        self._room.release()

    def _pump(self) -> None:
        # A RuntimeError means that the event loop has closed, so nobody is listening.
        with contextlib.suppress(RuntimeError), contextlib.closing(self._connection):
            with contextlib.suppress(OSError):
                self._read_frames()
            self._loop.call_soon_threadsafe(self._chunks.put_nowait, b"")
            self._loop.call_soon_threadsafe(self._ended.set)

    def _read_frames(self) -> None:
        reader = self._connection.reader
        while not self._closed and len(header := reader.read(8)) == 8:
            stream, size = struct.unpack(">BxxxL", header)
            chunk = reader.read(size)
            if stream == _STDERR:
                self._stderr.add(chunk)
            elif chunk:
                self._room.acquire()
                self._loop.call_soon_threadsafe(self._chunks.put_nowait, chunk)
