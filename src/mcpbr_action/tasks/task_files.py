"""The files of a task folder, read the same way whichever system checked them out."""

import atexit
import codecs
import hashlib
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.files import MAX_BYTES, read_text

MAX_FOLDER_BYTES = 500_000_000
_LITTER = {"__pycache__", ".pytest_cache", ".DS_Store"}


def required_text(checkout: Checkout, file: Path, limit: int = MAX_BYTES) -> str:
    name = checkout.display(file)
    path = checkout.path(name)
    if not path.is_file():
        raise UsageError(f"{name} is missing, and every task needs one.")
    return read_text(path, name, limit)


def walk(checkout: Checkout, folder: Path, within: tuple[Path, ...] = ()) -> Iterator[tuple[str, Path]]:
    """Each file's name below `folder`, and where it really is. Links are followed, within the checkout."""
    real = checkout.path(checkout.display(folder))
    if real in within:
        raise UsageError(f"{checkout.display(folder)} links to a folder that contains it; remove the link.")
    for child in sorted(real.iterdir()) if real.is_dir() else ():
        if child.name in _LITTER or checkout.withholds(child):
            continue
        target = checkout.path(checkout.display(child))
        if target.is_file():
            yield child.name, target
        elif target.is_dir():
            for name, path in walk(checkout, child, (*within, real)):
                yield f"{child.name}/{name}", path


def read_folder(checkout: Checkout, folder: Path) -> dict[str, bytes]:
    """The files by name. Scripts lose the BOM and carriage returns that would stop them running."""
    paths = dict(walk(checkout, folder))
    if sum(path.stat().st_size for path in paths.values()) > MAX_FOLDER_BYTES:
        raise UsageError(
            f"{checkout.display(folder)} is larger than the limit of {MAX_FOLDER_BYTES // 1_000_000} MB; "
            "put large files in an image."
        )
    shown = checkout.display(folder)
    return {name: _runnable(f"{shown}/{name}", path.read_bytes()) for name, path in paths.items()}


def executables(checkout: Checkout, folder: Path) -> list[str]:
    return [name for name, path in walk(checkout, folder) if path.stat().st_mode & 0o100]


def checksums(files: Mapping[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha256(_unix_text(content)).hexdigest() for name, content in files.items()}


def as_folder(checkout: Checkout, folder: Path, files: Mapping[str, bytes]) -> Path:
    """A folder that holds `files` as they were read: `folder` itself if it does, else a temporary copy."""
    paths = dict(walk(checkout, folder))
    if all(path == folder / name and path.stat().st_size == len(files[name]) for name, path in paths.items()):
        return folder
    copy = Path(tempfile.mkdtemp(prefix="mcpbr-task-"))
    atexit.register(shutil.rmtree, copy, ignore_errors=True)
    for name, path in paths.items():
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        (copy / name).write_bytes(files[name])
        shutil.copymode(path, copy / name)
    return copy


def _runnable(name: str, content: bytes) -> bytes:
    is_script = name.endswith((".sh", ".bash")) or content.startswith((b"#!", codecs.BOM_UTF8 + b"#!"))
    if not is_script:
        return content
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise UsageError(f"{name} is UTF-16, which no shell runs; save it as UTF-8.")
    return _unix_text(content if b"\n" in content else content.replace(b"\r", b"\n"))


def _unix_text(content: bytes) -> bytes:
    if b"\0" in content:
        return content
    return content.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")
