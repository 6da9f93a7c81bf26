"""One running container."""

import contextlib
import math
import shlex
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import anyio
from docker import APIClient

from mcpbr_action.sandbox import archives
from mcpbr_action.sandbox.client import Client
from mcpbr_action.sandbox.clipping import Clipped
from mcpbr_action.sandbox.connection import Connection
from mcpbr_action.sandbox.exec import Exec
from mcpbr_action.sandbox.interface import KILLED, MAX_OUTPUT, CommandResult, Workspace
from mcpbr_action.sandbox.lifeline import Lifeline
from mcpbr_action.util.errors import InfraError

# The engine cannot kill an exec, so the deadline is enforced inside the container. The script's stderr joins
# its output once the shell is up, since bash warns of a missing locale and the output may be a file.
_WITH_DEADLINE = """if command -v bash >/dev/null; then shell=bash; else shell=sh; fi
seconds=$1
set -- $shell -c 'exec 2>&1; eval "shift; $1"' $shell "$2"
command -v timeout >/dev/null && exec timeout -s KILL "$seconds" "$@"
exec "$@"
"""
_GRACE_SECONDS = 5


@dataclass(frozen=True)
class Container:
    """A `Sandbox`."""

    client: Client
    id: str
    lifeline: Lifeline
    image: str
    workdir: str
    workspace: Workspace | None
    shell: Sequence[str]
    as_root: bool
    show_alive: Callable[[], Awaitable[None]]
    """Has a container run until the run ends, so that nobody takes its snapshots for leftovers."""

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
        seconds, output, status = math.ceil(timeout), Clipped(max_output), None
        argv = [*self.shell, "-c", _WITH_DEADLINE, "sh", str(seconds), script]
        began = time.monotonic()
        if brief and not env and (user is None or (user == "0" and self.as_root)):
            status = KILLED
            with anyio.move_on_after(seconds + _GRACE_SECONDS):
                status = await self.lifeline.run(argv, stdin, output)
        if status is None:
            output, status = Clipped(max_output), KILLED
            async with self._exec(argv, env, user, with_input=stdin is not None) as process:
                with anyio.move_on_after(seconds + _GRACE_SECONDS):
                    status = await _communicate(process, stdin, output)
        timed_out = status == KILLED and time.monotonic() - began >= seconds
        if status == KILLED and not timed_out:
            await self._require_running()
        return CommandResult(status, output.data, timed_out, truncated=output.cut > 0)

    def spawn(
        self, argv: Sequence[str], *, env: Mapping[str, str] | None = None
    ) -> contextlib.AbstractAsyncContextManager[Exec]:
        return self._exec(argv, env, None, with_input=True)

    async def write(self, files: Mapping[str, bytes]) -> None:
        await self.client.call(
            "copy files into a container", lambda api: api.put_archive(self.id, "/", archives.of_files(files))
        )

    async def upload(self, source: Path, target: str, leave_out: archives.LeaveOut = None) -> None:
        def put(api: APIClient) -> None:
            with archives.of_folder(source, target, leave_out, for_anyone=not self.as_root) as archive:
                api.put_archive(self.id, "/", archive)

        await self.client.call(f"copy {source} into a container", put, abandon=True)

    async def read(self, path: str, limit: int = 1_000_000) -> bytes | None:
        quoted = shlex.quote(path)
        script = f"[ -f {quoted} ] && head -c {limit} < {quoted}"
        result = await self.run(script, timeout=120, user="0", max_output=limit, brief=True)
        if result.timed_out:
            raise InfraError(f"Reading {path} from a container timed out.")
        return result.data if result.exit_code == 0 else None

    async def snapshot(self) -> str:
        await self.show_alive()
        # The image inherits the container's labels, and so goes when the run does.
        # A large build takes longer to save than a cancelled job has left, so it is not waited for.
        made = await self.client.call(
            "save a container as an image", lambda api: api.commit(self.id), abandon=True
        )
        return str(made["Id"])

    @contextlib.asynccontextmanager
    async def _exec(
        self, argv: Sequence[str], env: Mapping[str, str] | None, user: str | None, *, with_input: bool
    ) -> AsyncIterator[Exec]:
        def start(api: APIClient) -> tuple[str, Connection]:
            made = api.exec_create(
                self.id, list(argv), stdin=with_input, environment=dict(env or {}), user=user or ""
            )
            return made["Id"], Connection(api.exec_start(made["Id"], socket=True))

        exec_id, connection = await self.client.call("run a command in a container", start)
        process = Exec(self.client, exec_id, connection, self.lifeline)
        with contextlib.closing(process):
            yield process

    async def _require_running(self) -> None:
        """A command that died with its container says nothing about the command."""
        async with self._exec([*self.shell, "-c", ":"], None, None, with_input=False) as probe:
            if await probe.wait() != 0:
                raise InfraError("A container stopped while a command ran in it.")


async def _communicate(process: Exec, stdin: bytes | None, output: Clipped) -> int:
    async with anyio.create_task_group() as feeding:
        if stdin is not None:
            feeding.start_soon(_feed, process, stdin)
        while chunk := await process.receive():
            output.add(chunk)
        feeding.cancel_scope.cancel()
    return await process.wait()


async def _feed(process: Exec, data: bytes) -> None:
    with contextlib.suppress(BrokenPipeError):
        await process.send(data)
    await process.close_input()
