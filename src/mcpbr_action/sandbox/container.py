"""One container: what the engine is asked for, and what can be done in it."""

import asyncio
import contextlib
import math
import shlex
import socket
import threading
import time
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import anyio
import docker.errors
from docker import APIClient
from docker.types import LogConfig, Mount

from mcpbr_action.sandbox import archives, lifeline
from mcpbr_action.sandbox.client import Client
from mcpbr_action.sandbox.connection import STDERR, Connection
from mcpbr_action.sandbox.images import Image
from mcpbr_action.sandbox.interface import (
    HOST_NAME,
    KILLED,
    MAX_OUTPUT,
    SHARED_NETWORK,
    Clipped,
    CommandResult,
    Environment,
    Workspace,
)
from mcpbr_action.sandbox.leftovers import RUN_LABEL, remove_container
from mcpbr_action.sandbox.lifeline import Lifeline
from mcpbr_action.util.errors import InfraError

_STDERR_LIMIT = 200_000
_FRAMES_AHEAD = 64

MAX_PROCESSES = 4096
NAME_THE_LOOPBACK = r"printf '127.0.0.1\tlocalhost\n::1\tlocalhost ip6-localhost ip6-loopback\n' >/etc/hosts"

# The engine cannot kill an exec, so the deadline is enforced inside the container. The script's stderr joins
# its output once the shell is up, since bash warns of a missing locale and the output may be a file.
_WITH_DEADLINE = """if command -v bash >/dev/null; then shell=bash; else shell=sh; fi
seconds=$1
set -- $shell -c 'exec 2>&1; eval "shift; $1"' $shell "$2"
command -v timeout >/dev/null && exec timeout -s KILL "$seconds" "$@"
exec "$@"
"""
_GRACE_SECONDS = 5


class Exec:
    """A `Process`, or a `Daemon`."""

    def __init__(
        self, client: Client, exec_id: str, connection: Connection, lifeline: Lifeline, *, logged: bool
    ) -> None:
        """If it is `logged`, its output goes with its errors, and so never holds it up."""
        self._logged = logged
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

    @property
    def has_ended(self) -> bool:
        return self._ended.is_set()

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
                if stream == STDERR or self._logged:
                    self._stderr.add(chunk)
                elif chunk:
                    self._room.acquire()
                    self._loop.call_soon_threadsafe(self._chunks.put_nowait, chunk)
                if self._closed:
                    break
            self._loop.call_soon_threadsafe(self._chunks.put_nowait, b"")
            self._loop.call_soon_threadsafe(self._ended.set)


@dataclass(frozen=True)
class ContainerSpec:
    environment: Environment
    image: Image
    shell: Sequence[str]
    workdir: str
    mounts: list[Mount]
    run_id: str

    @property
    def as_root(self) -> bool:
        return (self.environment.user or self.image.user).partition(":")[0] in ("", "0", "root")

    @property
    def lacks_hosts_file(self) -> bool:
        """The engine's set-up of no network is nearly half of a start. All that it adds is /etc/hosts."""
        return self.environment.network == "none" and self.as_root and not self.environment.loopback_names

    def start(self, api: APIClient) -> tuple[str, Connection]:
        """The container's id, and the streams of its first process."""
        container_id = self._create(api)
        try:
            streams = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
            connection = Connection(api.attach_socket(container_id, streams))
            api.start(container_id)
        except docker.errors.APIError:
            remove_container(api, container_id)
            raise
        return container_id, connection

    def workspace(self, api: APIClient, container_id: str) -> Workspace:
        volumes = {m["Destination"]: m.get("Name") for m in api.inspect_container(container_id)["Mounts"]}
        return Workspace(volumes[self.workdir.rstrip("/")], self.workdir)

    def _create(self, api: APIClient) -> str:
        environment = self.environment
        made = api.create_container(
            self.image.name,
            entrypoint=list(self.shell),
            command=["-c", lifeline.PROGRAM],
            name=f"mcpbr-{uuid.uuid4().hex[:16]}",
            hostname=None
            if (environment.network or "").startswith(SHARED_NETWORK) or environment.network == "host"
            else HOST_NAME,
            network_disabled=self.lacks_hosts_file,
            user=environment.user,
            working_dir=self.workdir,
            environment=dict(environment.env),
            labels={RUN_LABEL: self.run_id},
            stdin_open=True,
            healthcheck={"test": ["NONE"]},
            # The SDK would otherwise copy proxy settings, with their passwords, from ~/.docker.
            use_config_proxy=False,
            host_config=api.create_host_config(
                auto_remove=True,
                network_mode=environment.network,
                extra_hosts=dict.fromkeys(environment.loopback_names, "127.0.0.1") or None,
                mounts=self.mounts,
                pids_limit=MAX_PROCESSES,
                mem_limit=environment.memory_mb * 2**20 if environment.memory_mb else None,
                # Unlike nano_cpus, a quota may exceed the machine's cores.
                cpu_quota=int(environment.cpus * 100_000) if environment.cpus else None,
                log_config=LogConfig(type="none"),
            ),
        )
        return str(made["Id"])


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
    network_owner: str
    """Its own id, or that of the container whose network it shares."""

    @property
    def network(self) -> str:
        return SHARED_NETWORK + self.id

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

    def launch(
        self, argv: Sequence[str], *, env: Mapping[str, str] | None = None
    ) -> contextlib.AbstractAsyncContextManager[Exec]:
        return self._exec(argv, env, None, with_input=False, logged=True)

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

    async def disconnect(self, network: str) -> None:
        await self.client.call(
            f"take a container off the network {network}",
            lambda api: api.disconnect_container_from_network(self.network_owner, network),
        )

    async def connect(self, network: str) -> None:
        await self.client.call(
            f"put a container on the network {network}",
            lambda api: api.connect_container_to_network(self.network_owner, network),
        )

    @contextlib.asynccontextmanager
    async def _exec(
        self,
        argv: Sequence[str],
        env: Mapping[str, str] | None,
        user: str | None,
        *,
        with_input: bool,
        logged: bool = False,
    ) -> AsyncIterator[Exec]:
        def start(api: APIClient) -> tuple[str, Connection]:
            made = api.exec_create(
                self.id, list(argv), stdin=with_input, environment=dict(env or {}), user=user or ""
            )
            return made["Id"], Connection(api.exec_start(made["Id"], socket=True))

        exec_id, connection = await self.client.call("run a command in a container", start)
        process = Exec(self.client, exec_id, connection, self.lifeline, logged=logged)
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
