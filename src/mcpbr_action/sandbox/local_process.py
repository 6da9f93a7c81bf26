"""A program on this machine, with little of our environment, that leaves nothing running."""

import os
import signal
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import anyio
import anyio.abc
import anyio.lowlevel
import anyio.to_thread

from mcpbr_action.sandbox.interface import CommandResult
from mcpbr_action.server.processes import Family, Status, statuses
from mcpbr_action.util.concurrency import plain_task_group
from mcpbr_action.util.errors import ServerFault

# What MCP clients pass on, and where `npx` and `uvx` find their certificates.
_INHERITED = (
    *("HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER", "LANG"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"),
)
_KEPT_BYTES = 64_000
_POLL_SECONDS = 0.01


class Subprocess:
    def __init__(self, process: anyio.abc.Process) -> None:
        self._process = process
        self._family = Family(process.pid)
        self._stderr = bytearray()
        self._stderr_ended = anyio.Event()
        self._sending = anyio.Lock()

    @property
    def stderr(self) -> str:
        return self._stderr.decode(errors="replace")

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
        while self._process.returncode is None:  # noqa: ASYNC110
            await anyio.sleep(_POLL_SECONDS)
        with anyio.move_on_after(0.2):
            await self._stderr_ended.wait()
        status = self._process.returncode
        return status if status >= 0 else 128 - status

    def family(self) -> list[Status]:
        lines = []
        for path in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                lines.append((path / "stat").read_text(errors="replace"))
        return self._family.among(statuses(lines))

    async def keep_stderr(self) -> None:
        assert self._process.stderr
        async for chunk in self._process.stderr:
            self._stderr += chunk
            if len(self._stderr) > _KEPT_BYTES:
                # Cut at the end of a line, so that half a secret is not left for the redactor to miss.
                cut = len(self._stderr) - _KEPT_BYTES // 2
                del self._stderr[: max(cut, self._stderr.find(b"\n", cut, cut + 4000) + 1)]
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
async def spawn(argv: Sequence[str], folder: Path, env: Mapping[str, str]) -> AsyncIterator[Subprocess]:
    inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    try:
        with anyio.CancelScope(shield=True):
            started = await anyio.open_process(
                argv, cwd=folder, env=inherited | dict(env), start_new_session=True
            )
    except OSError as error:
        raise ServerFault(f"The server's command `{argv[0]}` could not be run: {error.strerror}.") from None
    process = Subprocess(started)
    try:
        async with plain_task_group() as tasks:
            tasks.start_soon(process.keep_stderr)
            yield process
            tasks.cancel_scope.cancel()
    finally:
        with anyio.CancelScope(shield=True):
            await process.end()


async def run(folder: Path, script: str, *, timeout: float, env: Mapping[str, str]) -> CommandResult:
    async with spawn(["/bin/sh", "-c", f"exec >&2; {script}"], folder, env) as process:
        await process.close_input()
        status = None
        with anyio.move_on_after(timeout):
            status = await process.wait()
        return CommandResult(124 if status is None else status, process.stderr.encode(), status is None)
