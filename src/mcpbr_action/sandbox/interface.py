"""Engines, containers and programs, as the rest of the code knows them. Nothing here imports Docker."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from mcpbr_action.util.errors import InfraError

RUNNER_IMAGE = "<runner>"
"""As an environment's image: the engine's `runner_image`, whichever that is."""
TOOLBOX = "/opt/mcpbr-tools"
"""Where a container with `toolbox` set finds a static `busybox`."""
BUSYBOX = f"{TOOLBOX}/busybox"
SHARED_NETWORK = "container:"
HOST_NAME = "sandbox"
"""The same in every container, so that output does not differ between trials."""
MAX_OUTPUT = 1_000_000
KILLED = 137
"""The exit status of a program that was killed."""

_MB_A_TRIAL = 1500
# Past this, the model API's rate limit binds before the machine does.
_MOST_TRIALS = 8


class BuildFailed(InfraError):
    """A Dockerfile did not build. Whose fault that is depends on whose Dockerfile it was."""


class LocalImage(str):
    """The name of an image that is used if the engine has it, and never pulled."""


@dataclass(frozen=True)
class Machine:
    cpus: int
    memory_mb: int

    @property
    def concurrency(self) -> int:
        """A trial mostly waits for the model, so two share a core."""
        return max(1, min(2 * self.cpus, self.memory_mb // _MB_A_TRIAL, _MOST_TRIALS))

    @property
    def container_cpus(self) -> int:
        return min(self.cpus, 4)

    @property
    def container_memory_mb(self) -> int:
        """Enough for a large build, while one runaway cannot take the runner down."""
        return min(self.memory_mb * 3 // 4, 12_288)


@dataclass(frozen=True)
class Build:
    context: Path
    dockerfile: str = "Dockerfile"
    """Relative to `context`."""
    timeout: float = 600
    leave_out: Callable[[Path], bool] | None = None
    """Keeps files out of the context, on top of .dockerignore."""
    network: str | None = None
    target: str | None = None
    """The stage to stop at, if not the last."""


@dataclass(frozen=True)
class Kit:
    """A folder of programs in an image, which other containers mount read-only. It holds `busybox`."""

    image: str
    path: str


@dataclass(frozen=True)
class Environment:
    """What a container is made from. It idles, and commands are run in it."""

    image: str | Build
    workdir: str | None = None
    """By default the image's own."""
    env: Mapping[str, str] = field(default_factory=dict)
    """Stored with the container and its snapshots, so never a secret."""
    user: str | None = None
    network: str | None = "none"
    """None is the engine's default network."""
    cpus: float | None = None
    memory_mb: int | None = None
    toolbox: bool = False
    kits: tuple[Kit, ...] = ()
    loopback_names: tuple[str, ...] = ()
    """They mean `localhost`, here and in the containers that share its network."""
    wait_for_removal: bool = True
    """If not, the engine removes it while the run goes on. That is for one with no volume."""


@dataclass(frozen=True)
class ImageDefaults:
    """How an image says that it is to be run."""

    entrypoint: Sequence[str]
    command: Sequence[str]
    health_command: str
    """For a shell. It is empty if the image has none."""
    ports: Sequence[int]
    """Those of TCP."""
    volumes: Sequence[str]
    stop_signal: str


@dataclass(frozen=True)
class Workspace:
    """A volume that a task's container and its server's both mount."""

    volume: str
    path: str


@dataclass(frozen=True)
class CommandResult:
    exit_code: int
    data: bytes
    """Standard output and error in order. Past the limit its middle is cut, with a marker."""
    timed_out: bool = False
    truncated: bool = False

    @property
    def output(self) -> str:
        return self.data.decode(errors="replace")


class Process(Protocol):
    """A running program with its standard streams attached."""

    async def send(self, data: bytes) -> None:
        """Write to its input. Raises BrokenPipeError once it has gone."""

    async def close_input(self) -> None: ...

    async def receive(self) -> bytes:
        """The next piece of its output; empty at the end."""

    async def wait(self) -> int:
        """Its exit status. Output that nobody receives holds it up."""

    @property
    def stderr(self) -> str:
        """So far, with the middle cut if it is long."""


class Daemon(Protocol):
    """A running program that is left to itself."""

    @property
    def has_ended(self) -> bool: ...

    async def wait(self) -> int:
        """Its exit status."""

    @property
    def stderr(self) -> str:
        """All its output so far, with the middle cut if it is long."""


class Sandbox(Protocol):
    """A running container. Trouble with the engine is an InfraError."""

    @property
    def image(self) -> str: ...

    @property
    def workdir(self) -> str: ...

    @property
    def workspace(self) -> Workspace | None: ...

    @property
    def network(self) -> str:
        """As the `network` of another container, it gives that one this one's loopback and nothing else."""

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
        """Run `script` in the working directory with bash, or sh where there is none.

        `brief` is much quicker. It is for our own scripts, which leave nothing running and can be repeated.
        """

    def spawn(
        self, argv: Sequence[str], *, env: Mapping[str, str] | None = None
    ) -> AbstractAsyncContextManager[Process]:
        """Start a program. Leaving closes its streams; removing the container ends it."""

    def launch(
        self, argv: Sequence[str], *, env: Mapping[str, str] | None = None
    ) -> AbstractAsyncContextManager[Daemon]:
        """As `spawn`, for a program that has no input and whose output is only a log."""

    async def write(self, files: Mapping[str, bytes]) -> None:
        """Put executable files at absolute paths, creating folders as needed."""

    async def upload(
        self, source: Path, target: str, leave_out: Callable[[Path], bool] | None = None
    ) -> None:
        """Copy a local folder to an absolute path. Links stay links, and are never followed."""

    async def read(self, path: str, limit: int = 1_000_000) -> bytes | None:
        """The first `limit` bytes of a regular file, or None if there is none."""

    async def snapshot(self) -> str:
        """An image of the container as it is now, less its volumes. It lasts until the run ends."""

    async def disconnect(self, network: str) -> None:
        """Take it off the network that it started on. Its programs keep running."""

    async def connect(self, network: str) -> None:
        """Undo `disconnect`."""


class Engine(Protocol):
    @property
    def runner_image(self) -> str: ...

    async def machine(self) -> Machine: ...

    async def image(self, source: str | Build) -> str:
        """Pull an image if it is absent, or build it; once per run. Returns what to run."""

    async def defaults_of(self, image: str) -> ImageDefaults: ...

    async def prepare_toolbox(self) -> None:
        """Spare the first container that has the `toolbox` the wait for it."""

    async def provide(self, kit: Kit, fill: Callable[[Sandbox, str], Awaitable[None]]) -> None:
        """Make the kit's image, unless an earlier run has left it on the engine.

        `fill` gets a container of the runner image on the host's network, and the folder to fill.
        """

    def sandbox(
        self, environment: Environment, *, share_workdir: bool = False, join: Workspace | None = None
    ) -> AbstractAsyncContextManager[Sandbox]:
        """A fresh container, removed on leaving.

        `share_workdir` puts its working directory on a new volume, which another container can `join`.
        """


class Clipped:
    """Keeps the start and the end of a stream."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._data = bytearray()
        self.cut = 0

    def add(self, chunk: bytes) -> None:
        self._data += chunk
        if (excess := len(self._data) - self._limit) > 0:
            middle = self._limit // 2
            del self._data[middle : middle + excess]
            self.cut += excess

    @property
    def data(self) -> bytes:
        data, middle = bytes(self._data), self._limit // 2
        return data[:middle] + f"\n[{self.cut:,} bytes cut]\n".encode() + data[middle:] if self.cut else data
