"""The lines of the user's source that define the tools."""

import contextlib
import io
import itertools
import os
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from mcpbr_action.record.base import Location
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.files import MAX_LARGE_FILE_BYTES, read_limited, read_text

MOST_ENTRIES = 5000
MOST_BYTES = 20_000_000
_LARGEST_FILE = 1_000_000
_SOURCE = re.compile(r".*\.(?:py|[cm]?[jt]s|tsx|go|rs|java|kt|cs|rb|php|swift)")
_SKIPPED = re.compile(
    r"\..*|node_modules|venv|site-packages|vendor|dist|build|target|__\w+__|tests?|test_.*"
    r"|.*[._](?:test|spec|d)\.\w+"
)
_QUOTED = r"""["'`]([\w.\- ]{1,128})["'`]"""
_NAMED = rf"""[nN]ame["']?\s*[=:]\s*{_QUOTED}"""
# The surest first.
_DEFINING = [
    re.compile(expression)
    for expression in (
        rf"[tT]ool\w{{0,20}}\(\s*(?:[nN]ame\s*[=:]\s*)?{_QUOTED}",
        r"(?s)[@\[][\w.]{0,40}[tT]ool\b.{0,600}?\b(?:def|fn|fun) (\w+)",
        rf"{_NAMED}(?=[\s\S]{{0,300}}?[dD]escription)",
        rf"[A-Z_]{{3}}\s*=\s*{_QUOTED}",
    )
]
# Good enough in a file that the server's command names.
_MENTIONING = [*_DEFINING, re.compile(r"\b(?:def|function) (\w+)"), re.compile(_QUOTED)]


def locate(root: Path, tools: Collection[str], first: Iterable[str] = ()) -> dict[str, Location]:
    """By tool, where it can be found. Of equal matches, one in a file of `first` wins."""
    best: dict[str, tuple[int, Location]] = {}
    named = [path for word in first if _SOURCE.fullmatch(word) and _is_inside(path := root / word, root)]
    for path, content in source_files(root, named):
        text = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", "replace").read()
        for rank, name, line in _definitions(text, tools, _MENTIONING if path in named else _DEFINING):
            if name not in best or rank < best[name][0]:
                best[name] = rank, Location(path=path.relative_to(root).as_posix(), line=line)
    return {name: location for name, (_, location) in best.items()}


def source_files(root: Path, first: Iterable[Path] = ()) -> Iterator[tuple[Path, bytes]]:
    """The project's own source, without its tests, its dependencies and what its build makes."""
    left = MOST_BYTES
    for path in dict.fromkeys([*first, *itertools.islice(_entries(root), MOST_ENTRIES)]):
        if left < 0 or not _SOURCE.fullmatch(path.name):
            continue
        with contextlib.suppress(OSError, UsageError):
            if path.is_file() and not path.is_symlink():
                content = read_limited(path, path.name, _LARGEST_FILE)
                left -= len(content)
                yield path, content


def locate_in(path: Path, shown: str, tools: Collection[str]) -> dict[str, Location]:
    """The same for a dump."""
    found = _definitions(
        read_text(path, shown, MAX_LARGE_FILE_BYTES, errors="replace"), tools, [re.compile(_NAMED)]
    )
    return {name: Location(path=shown, line=line) for _, name, line in reversed(list(found))}


def _definitions(
    text: str, tools: Collection[str], patterns: Iterable[re.Pattern[str]]
) -> Iterator[tuple[int, str, int]]:
    for rank, pattern in enumerate(patterns):
        line, counted = 1, 0
        for found in pattern.finditer(text):
            if found[1] in tools:
                line += text.count("\n", counted, found.start(1))
                counted = found.start(1)
                yield rank, found[1], line


def _is_inside(path: Path, root: Path) -> bool:
    """Build output is not what a pull request shows."""
    real = Path(os.path.realpath(path))
    return (
        real == path
        and real.is_relative_to(root)
        and not any(map(_SKIPPED.fullmatch, real.relative_to(root).parts))
    )


def _entries(root: Path) -> Iterator[Path]:
    for folder, folders, files in os.walk(root):
        folders[:] = sorted(
            (name for name in folders if not _SKIPPED.fullmatch(name)), key=lambda name: (name != "src", name)
        )
        yield Path(folder)
        yield from (Path(folder, name) for name in sorted(files) if not _SKIPPED.fullmatch(name))
