"""A program that was started in a container, with its standard streams."""

import asyncio
import contextlib
import socket
import threading

import anyio

from mcpbr_action.sandbox.client import Client
from mcpbr_action.sandbox.connection import STDERR, Connection
from mcpbr_action.sandbox.interface import Clipped
from mcpbr_action.sandbox.lifeline import Lifeline

_STDERR_LIMIT = 200_000
_FRAMES_AHEAD = 64


class Exec:
    """A `Process`."""

    def __init__(self, client: Client, exec_id: str, connection: Connection, lifeline: Lifeline) -> None:
        self._client = client
        self._lifeline = lifeline
        self._id = exec_id
        self._connection = connection
        self._stderr = Clipped(_STDERR_LIMIT)
        self._chunks: asyncio.Queue[bytes] = asyncio.Queue()
        self._room = threading.Semaphore(_FRAMES_AHEAD)
        self._ended = asyncio.Event()
        self._closed = False
        self._loop = asyncio.get_running_loop()
        threading.Thread(target=self._pump, daemon=True).start()

    @property
    def stderr(self) -> str:
        return self._stderr.data.decode(errors="replace")

    async def send(self, data: bytes) -> None:
        await self._connection.send(data)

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
            self._lifeline.require_whole()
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
            for stream, chunk in self._connection.frames():
                if stream == STDERR:
                    self._stderr.add(chunk)
                elif chunk:
                    self._room.acquire()
                    self._loop.call_soon_threadsafe(self._chunks.put_nowait, chunk)
                if self._closed:
                    break
            self._loop.call_soon_threadsafe(self._chunks.put_nowait, b"")
            self._loop.call_soon_threadsafe(self._ended.set)
