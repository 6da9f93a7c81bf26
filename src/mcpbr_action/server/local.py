"""The user's server as a plain subprocess, started in the checkout itself."""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import anyio

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.server import ServerConfig
from mcpbr_action.core.probing import SAMPLES, Instance
from mcpbr_action.core.protocols import ServerSession
from mcpbr_action.sandbox import local_process
from mcpbr_action.sandbox.interface import Sandbox
from mcpbr_action.server.commands import build, set_up, variables
from mcpbr_action.server.image import placeholders
from mcpbr_action.server.link import Link
from mcpbr_action.server.stdio_wire import StdioWire
from mcpbr_action.server.surroundings import LocalSurroundings
from mcpbr_action.tasks.task import Task
from mcpbr_action.util.concurrency import Once
from mcpbr_action.util.errors import InfraError, ServerFault
from mcpbr_action.util.secrets import Redactor
from mcpbr_action.util.text import fill

if TYPE_CHECKING:
    from mcpbr_action.server.session import Connector


@dataclass(frozen=True)
class _Started:
    process: local_process.Subprocess
    scratch: Path
    words: list[str]
    """Its arguments and the values of its variables."""


class LocalServer:
    """Imports `mcp` only when it is needed: that takes longer than checking a small server."""

    def __init__(self, config: ServerConfig, checkout: Checkout, redact: Redactor) -> None:
        self.config = config
        self.redact = redact
        self._root = checkout.path(".")
        self._run = partial(local_process.run, self._root)
        self._built: Once[None] = Once(lasting=ServerFault)
        self._connector: Connector | None = None
        self._port = anyio.Semaphore(1) if config.url else None

    async def prepare(self) -> None:
        async def run_build() -> None:
            with _scratch() as folder:
                await build(self._run, self.config, placeholders(None, None, folder), self.redact)

        if self.config.build:
            await self._built.get("build", run_build)

    def start(self, task: Task | None, sandbox: Sandbox | None) -> AbstractAsyncContextManager[ServerSession]:
        from mcpbr_action.server.session import Connector

        @asynccontextmanager
        async def launch() -> AsyncIterator[Link]:
            async with self._started(task, sandbox) as started:
                yield self._link(started.process)

        self._connector = self._connector or Connector(self.config, self.redact)
        return self._connector.connect(launch)

    @asynccontextmanager
    async def launch(self) -> AsyncIterator[Instance]:
        async with self._started(None, None) as started:
            process = started.process
            around = LocalSurroundings(process, self._root, started.scratch, started.words)
            for name, content in SAMPLES.items():
                await anyio.Path(around.workdir, name).write_bytes(content)
            if self.config.url is None:
                yield Instance(StdioWire(process), process, around)
                return
            from mcpbr_action.server.http_wire import http_wire

            async with http_wire(self._link(process)) as wire:
                yield Instance(wire, process, around)

    def _link(self, process: local_process.Subprocess) -> Link:
        from mcpbr_action.server.loopback import LoopbackLink
        from mcpbr_action.server.stdio import StdioLink

        return LoopbackLink(process, self.config) if self.config.url else StdioLink(process)

    @asynccontextmanager
    async def _started(self, task: Task | None, sandbox: Sandbox | None) -> AsyncIterator[_Started]:
        await self.prepare()
        async with self._port or nullcontext():
            await self._require_free_port()
            with _scratch() as folder:
                scratch = Path(await anyio.Path(folder).resolve())
                for name in ("work", "tmp"):
                    (scratch / name).mkdir()
                values = placeholders(task, sandbox, str(scratch / "work"))
                own = variables(self.config, values)
                env = {"TMPDIR": str(scratch / "tmp")} | own
                argv = [fill(word, values) for word in (str(self.config.command), *self.config.args)]
                await set_up(self._run, self.config, values, env, self.redact)
                async with local_process.spawn(argv, self._root, env) as process:
                    yield _Started(process, scratch, [*argv[1:], *own.values()])

    async def _require_free_port(self) -> None:
        if self.config.url:
            from mcpbr_action.server.loopback import is_listening

            if await is_listening(self.config.url):
                raise InfraError(
                    f"Something already listens at {self.redact(self.config.url)}; "
                    "stop it, or leave out `command` to test it as it is."
                )


def _scratch() -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix="mcpbr-", ignore_cleanup_errors=True)
