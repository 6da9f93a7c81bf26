"""A server as a plain subprocess in the checkout, with little of our environment."""

import os
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, nullcontext
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import anyio

from mcpbr_action.config.server import ServerConfig
from mcpbr_action.config.toolchain.python import kept_in_the_project
from mcpbr_action.sandbox import kept_process, local_process
from mcpbr_action.sandbox.interface import CommandResult, Process, Sandbox
from mcpbr_action.server.commands import build, placeholders
from mcpbr_action.server.interface import SAMPLES, ServedTask, Surroundings
from mcpbr_action.server.surroundings import LocalSurroundings
from mcpbr_action.util.concurrency import Once
from mcpbr_action.util.errors import ServerFault
from mcpbr_action.util.secrets import Redactor

_SHELL = "/bin/sh"
# What MCP clients pass on, and where `npx` and `uvx` find their certificates.
_INHERITED = (
    *("HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER", "LANG"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"),
)
# Places that no two starts may share. Left alone, the reference memory server and its forks keep their
# data beside their own code.
_PRIVATE = {"TMPDIR": "tmp", "MEMORY_FILE_PATH": "tmp/memory.jsonl"}


class LocalHost:
    """A `Host`. Package managers keep their own caches here, so no start waits for another."""

    def __init__(self, config: ServerConfig, root: Path, redact: Redactor) -> None:
        self.shares_ports = config.url is not None
        script, self._env = kept_in_the_project(config.build or "", root, os.environ.get("PATH", os.defpath))
        self._config = config.model_copy(update={"build": script})
        self._root, self._redact = root, redact
        self._built: Once[None] = Once(lasting=ServerFault)

    async def build(self) -> None:
        async def run_build() -> None:
            with _scratch() as folder:
                run = partial(_run, self._root, self._env)
                await build(run, self._config, placeholders(None, None, folder), self._redact)

        if self._config.build:
            await self._built.get("build", run_build)

    async def will_download(self) -> bool:
        return False

    def first_start(self, task: ServedTask | None) -> AbstractAsyncContextManager[None]:
        return nullcontext()

    @asynccontextmanager
    async def site(
        self, task: ServedTask | None, sandbox: Sandbox | None, *, probed: bool
    ) -> AsyncIterator["_LocalSite"]:
        await self.build()
        with _scratch() as name:
            folder = Path(await anyio.Path(name).resolve())
            for part in ("work", "tmp"):
                (folder / part).mkdir()
            for sample, content in SAMPLES.items() if probed else ():
                (folder / "work" / sample).write_bytes(content)
            yield _LocalSite(self._root, folder, self._env)


class _LocalSite:
    """A `LaunchSite`."""

    container = None
    stand_in = None

    def __init__(self, root: Path, folder: Path, env: Mapping[str, str]) -> None:
        self.scratch = str(folder / "work")
        self._root, self._folder = root, folder
        self._own_env = {**env, **{name: str(folder / path) for name, path in _PRIVATE.items()}}

    async def run(self, script: str, *, timeout: float, env: Mapping[str, str]) -> CommandResult:
        return await _run(self._root, self._own_env, script, timeout=timeout, env=env)

    @asynccontextmanager
    async def spawn(self, argv: Sequence[str], env: Mapping[str, str]) -> AsyncIterator[Process]:
        async with AsyncExitStack() as stack:
            try:
                spawning = kept_process.spawn(argv, self._root, _inherited() | self._own_env | dict(env))
                self._process = await stack.enter_async_context(spawning)
            except local_process.NotStarted as cause:
                raise _not_run(argv[0], cause) from None
            self._words = [*argv[1:], *env.values()]
            yield self._process

    def surroundings(self) -> Surroundings:
        return LocalSurroundings(self._process, self._root, self._folder, self._words)

    async def keep_downloads(self) -> None:
        """They are kept already."""


async def _run(
    root: Path, own_env: dict[str, str], script: str, *, timeout: float, env: Mapping[str, str]
) -> CommandResult:
    environ, limit = _inherited() | own_env | dict(env), local_process.STDERR_LIMIT
    try:
        return await local_process.run(_SHELL, script, root, environ, timeout=timeout, max_output=limit)
    except local_process.NotStarted as cause:
        raise _not_run(_SHELL, cause) from None


def _not_run(command: str, cause: Exception) -> ServerFault:
    return ServerFault(f"The server's command `{command}` could not be run: {cause}.")


def _inherited() -> dict[str, str]:
    return {name: os.environ[name] for name in _INHERITED if name in os.environ}


def _scratch() -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix="mcpbr-", ignore_cleanup_errors=True)
