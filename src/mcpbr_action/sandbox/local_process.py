"""A program on this machine. However it is left, nothing that it started goes on running."""

import os
import signal
import subprocess
import tempfile
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import IO

import anyio
import anyio.abc
import anyio.lowlevel
import anyio.to_thread
import psutil

from mcpbr_action.sandbox.interface import KILLED, MAX_OUTPUT, Clipped, CommandResult
from mcpbr_action.util.concurrency import plain_task_group

_STDERR_LIMIT = 64_000
_POLL_SECONDS = 0.01

_Stream = int | IO[bytes]


class NotStarted(Exception):
    """The system would not run the program, and the message says why. The caller knows whose fault it is."""


class LocalProcess:
    """A `Process` on this machine."""

    def __init__(self, process: anyio.abc.Process) -> None:
        self._process = process
        self._known: set[psutil.Process] = set()
        self._stderr = Clipped(_STDERR_LIMIT)
        self._stderr_ended = anyio.Event()
        self._sending = anyio.Lock()

    @property
    def stderr(self) -> str:
        return self._stderr.data.decode(errors="replace")

    async def send(self, data: bytes) -> None:
        assert self._process.stdin
        try:
            async with self._sending:
                await self._process.stdin.send(data)
        except (anyio.BrokenResourceError, anyio.ClosedResourceError, ConnectionError):
            raise BrokenPipeError from None

    async def close_input(self) -> None:
        if self._process.stdin:
            with suppress(anyio.BrokenResourceError, ConnectionError):
                await self._process.stdin.aclose()

    async def receive(self) -> bytes:
        assert self._process.stdout
        await anyio.lowlevel.checkpoint()
        return await anext(self._process.stdout, b"")

    async def wait(self) -> int:
        if self._process.stderr:
            # asyncio's own wait also waits for the pipes, which an orphan may hold open.
            while self._process.returncode is None:  # noqa: ASYNC110
                await anyio.sleep(_POLL_SECONDS)
            with anyio.move_on_after(0.2):
                await self._stderr_ended.wait()
        status = await self._process.wait() if self._process.returncode is None else self._process.returncode
        return status if status >= 0 else 128 - status

    def family(self) -> list[psutil.Process]:
        """The program and all that it started. A member is still known after its parent has gone."""
        elders = {each for each in self._known if each.is_running()}
        for pid in psutil.pids():
            with suppress(psutil.Error, OSError):
                if os.getsid(pid) == self._process.pid:
                    elders.add(psutil.Process(pid))
        members: set[psutil.Process] = set()
        for elder in sorted(elders, key=lambda each: each.pid):
            with suppress(psutil.Error):
                if elder not in members:
                    members |= {elder, *elder.children(recursive=True)}
        self._known = members
        return sorted(filter(_is_alive, members), key=lambda each: each.pid)

    async def keep_stderr(self) -> None:
        assert self._process.stderr
        async for chunk in self._process.stderr:
            self._stderr.add(chunk)
            await anyio.lowlevel.checkpoint()
        self._stderr_ended.set()

    async def end(self) -> None:
        family = await anyio.to_thread.run_sync(self.family)
        # A moment to clean up, which a server that is `docker run` needs to stop its container.
        with anyio.move_on_after(0.1):
            await self.close_input()
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGTERM)
        with anyio.move_on_after(1):
            await self.wait()
        for target in (-self._process.pid, *(member.pid for member in family)):
            with suppress(ProcessLookupError, PermissionError):
                os.kill(target, signal.SIGKILL)
        with anyio.move_on_after(2):
            await self._process.aclose()


@asynccontextmanager
async def spawn(argv: Sequence[str], folder: Path, env: Mapping[str, str]) -> AsyncIterator[LocalProcess]:
    """Start a program with its streams attached. `env` is all of its environment."""
    pipe = subprocess.PIPE
    async with _started(argv, folder, env, pipe, pipe, pipe) as process, plain_task_group() as tasks:
        tasks.start_soon(process.keep_stderr)
        yield process
        tasks.cancel_scope.cancel()


async def run(
    argv: Sequence[str],
    folder: Path,
    env: Mapping[str, str],
    *,
    timeout: float,
    stdin: bytes = b"",
    max_output: int = MAX_OUTPUT,
) -> CommandResult:
    """Run a program to its end."""
    status = KILLED
    # Files, because a pipe stays open for as long as anything that the program left running.
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as output:
        given.write(stdin)
        given.seek(0)
        async with _started(argv, folder, env, given, output, subprocess.STDOUT) as process:
            with anyio.move_on_after(timeout) as limit:
                status = await process.wait()
        kept = await anyio.to_thread.run_sync(_clipped, output, max_output)
    return CommandResult(status, kept.data, timed_out=limit.cancelled_caught, truncated=kept.cut > 0)


@asynccontextmanager
async def _started(
    argv: Sequence[str],
    folder: Path,
    env: Mapping[str, str],
    stdin: _Stream,
    stdout: _Stream,
    stderr: _Stream,
) -> AsyncIterator[LocalProcess]:
    try:
        with anyio.CancelScope(shield=True):
            opened = await anyio.open_process(
                argv, cwd=folder, env=env, stdin=stdin, stdout=stdout, stderr=stderr, start_new_session=True
            )
    except OSError as error:
        raise NotStarted(error.strerror) from None
    process = LocalProcess(opened)
    try:
        yield process
    finally:
        with anyio.CancelScope(shield=True):
            await process.end()


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.status() not in (psutil.STATUS_ZOMBIE, psutil.STATUS_DEAD)
    except psutil.Error:
        return False


def _clipped(file: IO[bytes], limit: int) -> Clipped:
    kept = Clipped(limit)
    file.seek(0)
    while chunk := file.read(2**20):
        kept.add(chunk)
    return kept
