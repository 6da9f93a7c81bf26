"""One run at a time in a run folder."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path

from mcpbr_action.util.errors import UsageError


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other runs out of `folder`, or raise UsageError if one is in it.

    The lock is the kernel's, on the folder itself. So it ends with this process, however that ends, and
    leaves no file to upload or to go stale. A folder that was made only to be locked is removed again.
    """
    with contextlib.ExitStack() as held:
        try:
            made = [each for each in (folder, *folder.parents) if not each.exists()]
            folder.mkdir(parents=True, exist_ok=True)
            descriptor = os.open(folder, os.O_RDONLY)
            held.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # The last holder may have removed it since it was opened.
            if not os.path.samestat(os.fstat(descriptor), folder.stat()):
                raise BlockingIOError
        except BlockingIOError:
            raise UsageError(
                f"Another run is using {folder}; wait for it to end, or choose another --output-dir."
            ) from None
        except OSError as error:
            raise UsageError(f"Cannot write to {folder}: {error.strerror}.") from None
        held.callback(_remove_if_empty, made)
        yield


def _remove_if_empty(folders: list[Path]) -> None:
    with contextlib.suppress(OSError):
        for folder in folders:
            folder.rmdir()
