"""The files and processes of a started server, on this machine or in its container."""

import os
import stat
from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from tempfile import gettempdir

import anyio.to_thread
import psutil

from mcpbr_action.sandbox.interface import BUSYBOX, TOOLBOX, Sandbox
from mcpbr_action.sandbox.local_process import LocalProcess
from mcpbr_action.server.image import SCRATCH
from mcpbr_action.server.interface import ServerProcess
from mcpbr_action.util.errors import InfraError

_TICKS_A_SECOND = 100

_MAX_ENTRIES = 3_000
"""In each watched folder, nearest first."""
_UNWATCHED = ("node_modules", "site-packages", "__pycache__", ".venv", ".cache", ".npm")
_SYSTEM = ("/proc", "/sys", "/dev", "/usr", "/lib", "/bin", "/sbin", "/var/lib/dpkg", TOOLBOX)


@dataclass(frozen=True)
class Status:
    pid: int
    name: str
    parent: int
    session: int
    started: int
    pages: int
    seconds: float
    """Of processor time, with that of its finished children."""
    threads: int


def statuses(lines: Iterable[str]) -> list[Status]:
    """The living processes among lines of /proc/PID/stat."""
    found = []
    for line in lines:
        head, _, tail = line.rpartition(") ")
        pid, _, name = head.partition(" (")
        fields = tail.split()
        if pid.isdecimal() and len(fields) > 21 and fields[0] not in "ZX":
            parent, session, started, pages = (int(fields[index]) for index in (1, 3, 19, 21))
            seconds = sum(map(int, fields[11:15])) / _TICKS_A_SECOND
            found.append(Status(int(pid), name, parent, session, started, pages, seconds, int(fields[17])))
    return found


class Family:
    """A process and all that it starts. A member is still known after its parent has gone."""

    def __init__(self, leader: int) -> None:
        self._leader = leader
        self._known: set[tuple[int, int]] = set()

    def among(self, everyone: list[Status]) -> list[Status]:
        members: dict[int, Status] = {}
        for each in sorted(everyone, key=lambda each: (each.started, each.pid)):
            if (
                self._leader in (each.pid, each.session)
                or each.parent in members
                or (each.pid, each.started) in self._known
            ):
                members[each.pid] = each
        self._known = {(each.pid, each.started) for each in members.values()}
        return list(members.values())


def _named_paths(words: Sequence[str]) -> list[str]:
    return [word.partition("=")[2] if word.startswith("-") else word for word in words]


class LocalSurroundings:
    """Watches the scratch folder, the checkout, and the paths in the server's arguments and variables."""

    def __init__(self, process: LocalProcess, root: Path, scratch: Path, words: Sequence[str]) -> None:
        self._process = process
        self._root = root
        self._scratch = scratch
        self.workdir = str(scratch / "work")
        named = [os.path.normpath(root / word) for word in _named_paths(words) if word]
        self.roots = [path for path in named if _stamp(path) == "folder"]
        self._named = named
        # Beside its own files is where a server often keeps its data, but too much else goes on in these.
        crowded = {Path.home(), Path(gettempdir()), Path("/")}
        files = [Path(path) for path in named if _stamp(path) not in (None, "folder")]
        beside = [str(file.parent) for file in files if file.parent not in crowded]
        self._folders = list(dict.fromkeys([str(scratch), str(root), *self.roots, *beside]))

    def name(self, path: str) -> str:
        known = {self.workdir: "{workdir}/", str(self._scratch / "tmp"): "$TMPDIR/", str(self._root): ""}
        for folder, name in known.items():
            if path.startswith(f"{folder}/"):
                return name + path.removeprefix(f"{folder}/")
        return path

    def is_private(self, path: str) -> bool:
        return Path(path).is_relative_to(self._scratch)

    async def files(self) -> dict[str, str]:
        def look() -> dict[str, str]:
            paths = [*self._named, *(path for folder in self._folders for path in _walk(folder))]
            return {path: stamp for path in paths if (stamp := _stamp(path))}

        return await anyio.to_thread.run_sync(look)

    async def read(self, path: str, limit: int) -> bytes | None:
        if await anyio.Path(path).is_file():
            with suppress(OSError):
                async with await anyio.open_file(path, "rb") as file:
                    return await file.read(limit)
        return None

    async def processes(self) -> list[ServerProcess]:
        def look() -> list[ServerProcess]:
            found = []
            for each in self._process.family():
                with suppress(psutil.Error), each.oneshot():
                    # With the time of its finished children.
                    seconds = sum(each.cpu_times()[:4])
                    memory, threads = each.memory_info().rss, each.num_threads()
                    found.append(
                        ServerProcess(each.pid, each.name(), memory, each.num_fds(), seconds, threads)
                    )
            return found

        return await anyio.to_thread.run_sync(look)


def _walk(top: str) -> list[str]:
    found: list[str] = []
    folders = deque([top])
    while folders and len(found) < _MAX_ENTRIES:
        with suppress(OSError), os.scandir(folders.popleft()) as entries:
            for entry in islice(entries, _MAX_ENTRIES):
                if entry.name not in _UNWATCHED and not entry.path.endswith("/.git/objects"):
                    found.append(entry.path)
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)
    return found


def _stamp(path: str) -> str | None:
    try:
        status = os.lstat(path)
    except (OSError, ValueError):
        return None
    # A folder's time changes with every temporary file that comes and goes in it.
    return "folder" if stat.S_ISDIR(status.st_mode) else f"{status.st_size} {status.st_mtime_ns}"


_PRUNED = " -o ".join([*(f"-path {path}" for path in _SYSTEM), *(f"-name {name}" for name in _UNWATCHED)])
_FILES = (
    f"{BUSYBOX} find / '(' {_PRUNED} ')' -prune -o -print0 2>/dev/null"
    f" | {BUSYBOX} xargs -0 {BUSYBOX} stat -c '%F %s %y|%n' 2>/dev/null | {BUSYBOX} head -n 100000"
)
_PROCESSES = f"{BUSYBOX} cat /proc/[0-9]*/stat 2>/dev/null; echo /proc/[0-9]*/fd/*"
_PAGE_BYTES = 4096
_LOOK_SECONDS = 60
_MOST_OUTPUT = 64_000_000


class ContainerSurroundings:
    """Watches the whole container, less the system's folders and installed packages."""

    workdir = SCRATCH

    def __init__(self, container: Sandbox, words: Sequence[str]) -> None:
        self._container = container
        self._family: Family | None = None
        self.roots = [path for path in _named_paths(words) if path in (".", SCRATCH)]

    def name(self, path: str) -> str:
        return path.removeprefix(f"{self._container.workdir}/").replace(SCRATCH, "{workdir}")

    def is_private(self, path: str) -> bool:
        return True

    async def files(self) -> dict[str, str]:
        lines = (line.partition("|") for line in (await self._run(_FILES)).splitlines())
        return {
            path: "folder" if stamp.startswith("directory") else stamp for stamp, _, path in lines if path
        }

    async def read(self, path: str, limit: int) -> bytes | None:
        return await self._container.read(path, limit)

    async def processes(self) -> list[ServerProcess]:
        *lines, descriptors = (await self._run(_PROCESSES)).splitlines() or [""]
        everyone = statuses(lines)
        # What the engine starts has no parent here. After the idling first, the server is the oldest.
        started = [each.pid for each in everyone if each.parent == 0 and each.pid != 1]
        self._family = self._family or Family(min(started, default=-1))
        return [
            ServerProcess(
                each.pid,
                each.name,
                each.pages * _PAGE_BYTES,
                descriptors.count(f"/proc/{each.pid}/"),
                each.seconds,
                each.threads,
            )
            for each in self._family.among(everyone)
        ]

    async def _run(self, script: str) -> str:
        found = await self._container.run(script, timeout=_LOOK_SECONDS, max_output=_MOST_OUTPUT, brief=True)
        if found.timed_out:
            raise InfraError("Could not look at the files and processes in the server's container.")
        return found.output
