"""Tar archives, the only way that files enter a container."""

import io
import os
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from mcpbr_action.util.errors import InfraError, UsageError

LeaveOut = Callable[[Path], bool] | None


def of_files(files: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for path, content in files.items():
            entry = tarfile.TarInfo(path.lstrip("/"))
            entry.size, entry.mode, entry.mtime = len(content), 0o755, int(time.time())
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


@contextmanager
def of_folder(
    source: Path, target: str, leave_out: LeaveOut, *, for_anyone: bool = False
) -> Iterator[IO[bytes]]:
    """`source` under the name `target`, owned by root. `for_anyone` lets other users write too."""
    top = target.strip("/") or "."

    def admit(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
        below = entry.name[len(top) + 1 :]
        if entry.isdev() or (below and leave_out and leave_out(source / below)):
            return None
        entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
        # A whole number fits the plain header, which is much faster to write.
        entry.mtime = int(entry.mtime)
        if for_anyone:
            entry.mode |= 0o777 if entry.mode & 0o100 else 0o666
        return entry

    with tempfile.TemporaryFile() as file:
        try:
            with tarfile.open(fileobj=file, mode="w") as archive:
                archive.add(os.path.realpath(source), top, filter=admit)
            file.flush()
        except (PermissionError, FileNotFoundError) as error:
            raise UsageError(f"Cannot read {error.filename}: {error.strerror}.") from None
        except OSError as error:
            # Closing it later would try the failed write again.
            with suppress(OSError):
                file.close()
            raise InfraError(f"Cannot pack {source} in {tempfile.gettempdir()}: {error.strerror}.") from None
        file.seek(0)
        yield file
