"""A server on this machine, under a keeper that ends its daemons with it, even if we are killed."""

import marshal
import os
import socket
import sys
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import anyio
import anyio.abc
import psutil

from mcpbr_action.sandbox import keeper
from mcpbr_action.sandbox.local_process import STDERR_LIMIT, LocalProcess, NotStarted, attended, open_process
from mcpbr_action.util.errors import InfraError

# All that the interpreter may need to start. The server can read its parent's environment.
_FOR_THE_INTERPRETER = ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")


class KeptProcess(LocalProcess):
    """Its streams, id and exit status are the server's, and not the keeper's."""

    def __init__(self, process: anyio.abc.Process, line: socket.socket) -> None:
        super().__init__(process, STDERR_LIMIT)
        self._line = line
        self._heard = b""

    async def start(self, argv: Sequence[str], env: Mapping[str, str]) -> None:
        orders = marshal.dumps((list(argv), dict(env)))
        with suppress(ConnectionError):
            while orders:
                await anyio.wait_writable(self._line)
                orders = orders[self._line.send(orders) :]
        while not self._answers() and self._process.returncode is None:
            await anyio.wait_readable(self._line)
        if not (answers := self._answers()):
            await self.wait()
            raise InfraError("Could not start the process that runs the server.", self.stderr)
        if answers[0] < 0:
            raise NotStarted(os.strerror(-answers[0]))
        self._leader = answers[0]

    def _answers(self) -> list[int]:
        with suppress(OSError):
            self._heard += self._line.recv(4096)
        return [int(line) for line in self._heard.split(b"\n")[:-1]]

    def _returncode(self) -> int | None:
        keepers = self._process.returncode
        return next(iter(self._answers()[1:]), keepers)

    def _elders(self) -> set[psutil.Process]:
        adopted = []
        with suppress(psutil.Error):
            adopted = psutil.Process(self._process.pid).children() if self._process.returncode is None else []
        return {each for each in (*super()._elders(), *adopted) if each.pid != self._process.pid}

    async def _stop(self) -> None:
        with suppress(OSError):
            self._line.shutdown(socket.SHUT_WR)
        with anyio.move_on_after(keeper.GRACE_SECONDS + 5):
            while self._process.returncode is None:  # noqa: ASYNC110
                await anyio.sleep(0.002)


@asynccontextmanager
async def spawn(argv: Sequence[str], folder: Path, env: Mapping[str, str]) -> AsyncIterator[LocalProcess]:
    """Start a server with its streams attached. `env` is all of its environment."""
    ours, theirs = socket.socketpair()
    with ours:
        with theirs:
            opened = await open_process(
                [sys.executable, "-I", "-S", keeper.__file__, str(theirs.fileno())],
                folder,
                {name: os.environ[name] for name in _FOR_THE_INTERPRETER if name in os.environ},
                pass_fds=[theirs.fileno()],
            )
        ours.setblocking(False)
        process = KeptProcess(opened, ours)
        async with attended(process):
            await process.start(argv, env)
            yield process
