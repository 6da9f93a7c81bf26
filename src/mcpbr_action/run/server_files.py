"""The files that a server is made of, told apart from those that it writes.

No system says who wrote a file. So one whose content changes while a server runs in the checkout is taken for
the server's state, unless it is of a kind that people write.
"""

import hashlib
import os
import re
import stat
import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import anyio

from mcpbr_action.config.project import Project
from mcpbr_action.server.image import hidden_from_server
from mcpbr_action.util.concurrency import plain_task_group

STATE = "state"
"""In place of a checksum: the server writes this file."""

# A lock file speaks for installed packages, and logs grow while nothing changes.
_UNWATCHED_FOLDERS = ("node_modules", "__pycache__")
_UNWATCHED_SUFFIXES = (".log", ".out", ".err")
_CODE_OR_SETTINGS = re.compile(
    r"""\.(py|[cm]?[jt]sx?|go|rs|rb|php|java|kts?|scala|clj|[cf]s|swift|dart|lua|pl|exs?|r|(ba|z)?sh|ps1
        |c|cc|cpp|h|hpp|zig|jar|wasm|so|dll|toml|ini|cfg|conf)$
      | ^\.env | ^(package|package-lock|tsconfig|deno)\.json$ | ^(uv|poetry|yarn|cargo)\.lock$
      | (^|[._-])(config|settings|openapi|swagger)([._-].*)?\.(jsonc?|ya?ml)$""",
    re.IGNORECASE | re.VERBOSE,
)
_PROGRAM_MARKS = (b"#!", b"\x7fELF", b"\xcf\xfa\xed\xfe")
_LEAST_PAUSE = 0.05
# In a large checkout, looking takes at most a twentieth of the time.
_PAUSE_PER_LOOK = 20


class _Stamp(NamedTuple):
    """While it stays the same, a file need not be read again."""

    inode: int
    size: int
    changed: int


class _File(NamedTuple):
    stamp: _Stamp
    checksum: str
    may_be_state: bool


class ServerFiles:
    """`in_place` says that the server runs in the checkout, and not on a copy of it."""

    def __init__(self, project: Project, not_the_servers: Sequence[Path], *, in_place: bool) -> None:
        self._root = root = project.checkout.path(".")
        configs = (root / each.name for each in (project.document, *project.document.layers))
        others = (*not_the_servers, *configs)
        self._hidden = hidden_from_server(root, [path for path in others if not root.is_relative_to(path)])
        self._has_files = project.config.mcp_server.command is not None
        self._in_place = in_place
        self._files: dict[Path, _File] = {}

    def before_the_first_start(self) -> None:
        if self._in_place:
            self.checksums()

    def checksums(self) -> dict[str, str]:
        """By name, as the files are now."""
        now = {path: _read(path, self._files.get(path)) for path in self._walk()}
        self._files = {path: file for path, file in now.items() if file}
        return {self._name(path): file.checksum for path, file in self._files.items()}

    @asynccontextmanager
    async def watched(self, found: Callable[[list[str]], None]) -> AsyncIterator[None]:
        """Names the files that turn out to be state, soon after they do, because the run may be killed."""

        def look(last: bool = False) -> float:
            began, names = time.thread_time(), []
            for path, before in list(suspects.items()):
                if (now := _read(path, before)) and now.checksum != STATE:
                    suspects[path] = now
                # An empty one may be in the middle of being saved, and come back as it was.
                elif last or not now or now.stamp.size:
                    del suspects[path]
                    names.append(self._name(path))
            if names:
                found(names)
            return time.thread_time() - began

        async def keep_looking() -> None:
            while suspects:
                seconds = await anyio.to_thread.run_sync(look)
                await anyio.sleep(max(_LEAST_PAUSE, _PAUSE_PER_LOOK * seconds))

        suspects = {path: file for path, file in self._files.items() if self._in_place and file.may_be_state}
        try:
            async with plain_task_group() as meanwhile:
                meanwhile.start_soon(keep_looking)
                yield
                meanwhile.cancel_scope.cancel()
        finally:
            # A server may write as it ends.
            with anyio.CancelScope(shield=True):
                await anyio.to_thread.run_sync(lambda: look(last=True))

    def _name(self, path: Path) -> str:
        return ascii(path.relative_to(self._root).as_posix())[1:-1]

    def _walk(self) -> Iterator[Path]:
        own_output = {(status.st_dev, status.st_ino) for status in map(os.fstat, (1, 2))}
        for top, folders, names in os.walk(self._root) if self._has_files else ():
            folders[:] = [
                name
                for name in folders
                if name not in _UNWATCHED_FOLDERS and not self._hidden(Path(top, name))
            ]
            for path in (Path(top, name) for name in names if not name.endswith(_UNWATCHED_SUFFIXES)):
                with suppress(OSError):
                    status = path.lstat()
                    ours = (status.st_dev, status.st_ino) in own_output
                    if stat.S_ISREG(status.st_mode) and not ours and not self._hidden(path):
                        yield path


def _read(path: Path, before: _File | None) -> _File | None:
    """None if it is gone or cannot be read."""
    try:
        status = path.lstat()
        stamp = _Stamp(status.st_ino, status.st_size, status.st_ctime_ns)
        if before and before.stamp == stamp:
            return before
        if not stat.S_ISREG(status.st_mode):
            return None
        with path.open("rb") as file:
            is_program = file.read(4).startswith(_PROGRAM_MARKS)
            file.seek(0)
            checksum = hashlib.file_digest(file, "sha256").hexdigest()[:16]
    except OSError:
        return None
    if before and before.may_be_state and before.checksum != checksum:
        checksum = STATE
    return _File(stamp, checksum, not (is_program or _CODE_OR_SETTINGS.search(path.name)))
