"""A program on this machine, which is ended however it is left."""

import os
import signal
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import anyio
import anyio.abc
import anyio.lowlevel
import anyio.to_thread
import psutil

from mcpbr_action.sandbox.interface import KILLED, Clipped, CommandResult
from mcpbr_action.util.concurrency import plain_task_group

STDERR_LIMIT = 64_000
_POLL_SECONDS = 0.01


class NotStarted(Exception):
    """The system would not run the program, and the message says why. The caller knows whose fault it is."""


class LocalProcess:
    """A `Process` on this machine."""

    def __init__(self, process: anyio.abc.Process, stderr_limit: int) -> None:
        self.kept = Clipped(stderr_limit)
        """Its standard error."""
        self.ends_its_family = True
        """Otherwise only its process group ends with it."""
        self._process = process
        self._leader = process.pid
        self._known: set[psutil.Process] = set()
        self._stderr_ended = anyio.Event()
        self._sending = anyio.Lock()

    @property
    def stderr(self) -> str:
        return self.kept.data.decode(errors="replace")

    async def send(self, data: bytes) -> None:
        assert self._process.stdin
        try:
            async with self._sending:
                await self._process.stdin.send(data)
        except (anyio.BrokenResourceError, anyio.ClosedResourceError, ConnectionError):
            raise BrokenPipeError from None

    async def close_input(self) -> None:
        assert self._process.stdin
        with suppress(anyio.BrokenResourceError, ConnectionError):
            await self._process.stdin.aclose()

    async def receive(self) -> bytes:
        assert self._process.stdout
        await anyio.lowlevel.checkpoint()
        return await anext(self._process.stdout, b"")

    async def wait(self) -> int:
        # asyncio's own wait also waits for the pipes, which an orphan may hold open.
        while (status := self._returncode()) is None:  # noqa: ASYNC110
            await anyio.sleep(_POLL_SECONDS)
        with anyio.move_on_after(0.2):
            await self._stderr_ended.wait()
        return status if status >= 0 else 128 - status

    def _returncode(self) -> int | None:
        return self._process.returncode

    def family(self) -> list[psutil.Process]:
        """The program and all that it started. A member is still known after its parent has gone."""
        members: set[psutil.Process] = set()
        for elder in sorted(self._elders(), key=lambda each: each.pid):
            with suppress(psutil.Error):
                if elder not in members:
                    members |= {elder, *elder.children(recursive=True)}
        self._known = members
        return sorted(filter(_is_alive, members), key=lambda each: each.pid)

    def _elders(self) -> set[psutil.Process]:
        elders = {each for each in self._known if each.is_running()}
        for pid in psutil.pids():
            with suppress(psutil.Error, OSError):
                if os.getsid(pid) == self._leader:
                    elders.add(psutil.Process(pid))
        return elders

    async def keep_stderr(self) -> None:
        assert self._process.stderr
        with suppress(anyio.ClosedResourceError):
            async for chunk in self._process.stderr:
                self.kept.add(chunk)
                await anyio.lowlevel.checkpoint()
        self._stderr_ended.set()

    async def end(self) -> None:
        family = await anyio.to_thread.run_sync(self.family) if self.ends_its_family else []
        with anyio.move_on_after(0.1):
            await self.close_input()
        await self._stop()
        for member in family:
            # psutil makes sure that the id has not passed to another process.
            with suppress(psutil.Error):
                member.kill()
        with anyio.move_on_after(2):
            await self._process.aclose()

    async def _stop(self) -> None:
        """End its process group, after a moment to clean up."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._leader, signal.SIGTERM)
        with anyio.move_on_after(1):
            await self.wait()
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._leader, signal.SIGKILL)


async def open_process(
    argv: Sequence[str], folder: Path, env: Mapping[str, str], pass_fds: Sequence[int] = ()
) -> anyio.abc.Process:
    """In a session of its own, with its streams attached. `env` is all of its environment."""
    try:
        with anyio.CancelScope(shield=True):
            opened = await anyio.open_process(
                argv, cwd=folder, env=env, start_new_session=True, pass_fds=pass_fds
            )
    except OSError as error:
        raise NotStarted(error.strerror) from None
    return opened


@asynccontextmanager
async def attended(process: LocalProcess) -> AsyncIterator[None]:
    """Keep its standard error, and end it afterwards."""
    async with plain_task_group() as tasks:
        tasks.start_soon(process.keep_stderr)
        try:
            yield
        finally:
            with anyio.CancelScope(shield=True):
                await process.end()
        tasks.cancel_scope.cancel()


async def run(
    shell: str,
    script: str,
    folder: Path,
    env: Mapping[str, str],
    *,
    timeout: float,
    max_output: int,
    stdin: bytes = b"",
) -> CommandResult:
    """Run a script to its end."""
    status = KILLED
    process = LocalProcess(await open_process([shell, "-c", f"exec >&2; {script}"], folder, env), max_output)
    async with attended(process):
        with anyio.move_on_after(timeout) as limit:
            with suppress(BrokenPipeError):
                await process.send(stdin)
            await process.close_input()
            status = await process.wait()
            # A set-up may have started a helper, in a process group of its own, that is meant to stay.
            process.ends_its_family = False
    return CommandResult(status, process.kept.data, limit.cancelled_caught, truncated=process.kept.cut > 0)


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.status() not in (psutil.STATUS_ZOMBIE, psutil.STATUS_DEAD)
    except psutil.Error:
        return False
