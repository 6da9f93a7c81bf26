"""Writing a file whole or not at all."""

import contextlib
import shutil
from pathlib import Path


def replace_file(target: Path, content: bytes) -> None:
    """Never through a link, which a folder from elsewhere could hold. Raises OSError."""
    partial = target.with_name(f".{target.name}.partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        partial.unlink(missing_ok=True)
        partial.write_bytes(content)
        if target.is_file():
            shutil.copymode(target, partial)
        partial.replace(target)
    except OSError:
        # On a full disk, the next file needs its room.
        with contextlib.suppress(OSError):
            partial.unlink()
        raise
