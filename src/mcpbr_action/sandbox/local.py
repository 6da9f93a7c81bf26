"""Scratch folders in place of containers, for the user's own commands. No agent's shell comes here."""

import os
import shutil
import tempfile
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import NoReturn

import anyio
import psutil

from mcpbr_action.sandbox import local_process
from mcpbr_action.sandbox.interface import (
    MAX_OUTPUT,
    RUNNER_IMAGE,
    Build,
    CommandResult,
    Environment,
    Machine,
    Process,
    Workspace,
)
from mcpbr_action.util.errors import InfraError


@dataclass(frozen=True)
class Folder:
    """A `Sandbox`. `workdir` is the name it goes by, and `workspace` is where it is."""

    workdir: str
    path: Path
    environ: Mapping[str, str]
    image: str = RUNNER_IMAGE
    network: str = "host"

    @property
    def workspace(self) -> Workspace:
        return Workspace(volume="", path=str(self.path))

    async def run(
        self,
        script: str,
        *,
        timeout: float,
        env: Mapping[str, str] | None = None,
        user: str | None = None,
        stdin: bytes | None = None,
        max_output: int = MAX_OUTPUT,
        brief: bool = False,
    ) -> CommandResult:
        environ = {**self.environ, **(env or {})}
        shell = shutil.which("bash", path=environ["PATH"]) or "sh"
        try:
            result = await local_process.run(
                shell,
                script,
                self.path,
                environ,
                timeout=timeout,
                stdin=stdin or b"",
                max_output=max_output,
            )
        except local_process.NotStarted as cause:
            raise InfraError(f"Cannot run a command in the scenario's folder: {cause}.") from None
        return replace(result, data=result.data.replace(os.fsencode(self.path), self.workdir.encode()))

    async def write(self, files: Mapping[str, bytes]) -> None:
        for name, content in files.items():
            path = self._real(name)
            try:
                await path.parent.mkdir(parents=True, exist_ok=True)
                await path.write_bytes(content)
                await path.chmod(0o755)
            except OSError as error:
                raise InfraError(f"Cannot write {name}: {error.strerror}.") from None

    async def read(self, path: str, limit: int = 1_000_000) -> bytes | None:
        if not await self._real(path).is_file():
            return None
        async with await self._real(path).open("rb") as file:
            return await file.read(limit)

    def spawn(
        self, argv: Sequence[str], *, env: Mapping[str, str] | None = None
    ) -> AbstractAsyncContextManager[Process]:
        _needs_docker("Starting a program beside the agent")

    def launch(self, argv: Sequence[str], *, env: Mapping[str, str] | None = None) -> NoReturn:
        _needs_docker("Starting a service")

    async def upload(
        self, source: Path, target: str, leave_out: Callable[[Path], bool] | None = None
    ) -> None:
        _needs_docker("Copying a task's folder")

    async def disconnect(self, network: str) -> None:
        raise InfraError("A folder has this machine's network, and cannot leave it.")

    async def connect(self, network: str) -> None:
        raise InfraError("A folder has this machine's network, and cannot join another.")

    async def snapshot(self) -> str:
        _needs_docker("Taking a snapshot")

    def _real(self, name: str) -> anyio.Path:
        path = PurePosixPath(os.path.normpath(name))
        if not path.is_relative_to(self.workdir):
            _needs_docker(f"Reaching {name}")
        return anyio.Path(self.path / path.relative_to(self.workdir))


class LocalEngine:
    """An `Engine`."""

    runner_image = RUNNER_IMAGE

    def __init__(self, environ: Mapping[str, str]) -> None:
        self._search_path = environ.get("PATH", os.defpath)

    async def machine(self) -> Machine:
        return Machine(os.cpu_count() or 1, psutil.virtual_memory().total // 2**20)

    async def image(self, source: str | Build) -> str:
        if source != RUNNER_IMAGE:
            _needs_docker("A task with an image of its own")
        return RUNNER_IMAGE

    async def defaults_of(self, image: str) -> NoReturn:
        _needs_docker("Starting a service")

    async def prepare_toolbox(self) -> None:
        pass

    async def provide(self, kit: object, fill: object) -> None:
        _needs_docker("Claude Code")

    @asynccontextmanager
    async def sandbox(
        self, environment: Environment, *, share_workdir: bool = False, join: Workspace | None = None
    ) -> AsyncIterator[Folder]:
        await self.image(environment.image)
        workdir = environment.workdir or "/workspace"
        scratch = tempfile.TemporaryDirectory(prefix="mcpbr-", ignore_cleanup_errors=True)
        try:
            # Servers report real paths, and on macOS the temporary folder is behind a link.
            root = await anyio.Path(scratch.name).resolve()
            folder, home = root / PurePosixPath(workdir).name, root / ".home"
            await folder.mkdir()
            await home.mkdir()
            environ = {"PATH": self._search_path, "HOME": str(home), "LANG": "C.UTF-8", **environment.env}
            yield Folder(workdir, Path(folder), environ)
        finally:
            with anyio.CancelScope(shield=True):
                await anyio.to_thread.run_sync(scratch.cleanup)


def _needs_docker(doing: str) -> NoReturn:
    raise InfraError(f"{doing} needs a container, and this run has none.")
