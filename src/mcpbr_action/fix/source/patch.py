"""Edits of descriptions as changes to files. A text is changed only where it is found exactly once."""

import contextlib
import difflib
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from mcpbr_action.checks.source_lines import source_files
from mcpbr_action.fix.source import javascript, python
from mcpbr_action.fix.source.literal import Literal
from mcpbr_action.fix.wording import Edit, Place, words_of
from mcpbr_action.util.errors import McpbrError
from mcpbr_action.util.text import first_few

_TYPESCRIPT, _JAVASCRIPT = (".ts", ".mts", ".cts", ".tsx"), (".js", ".mjs", ".cjs")
_READERS: dict[str, Callable[[str], list[Literal]]] = {
    ".py": python.literals,
    **dict.fromkeys((*_TYPESCRIPT, *_JAVASCRIPT), javascript.literals),
}
_BYTE_ORDER_MARK = "\ufeff"


class NoPatch(McpbrError):
    """The source cannot be changed with certainty."""


@dataclass(frozen=True)
class FileChange:
    path: str
    """From the folder of the config."""
    before: str
    after: str


@dataclass(frozen=True)
class _Match:
    path: str
    literal: Literal
    part: re.Match[str] | None = None
    """Set if the text is only some of a docstring."""

    @property
    def span(self) -> tuple[int, int]:
        """Within the string's value."""
        return self.part.span("text") if self.part else (0, len(self.literal.value))

    def laid_out(self, text: str) -> str:
        indent = self.part["indent"] + ("    " if self.part["name"] else "") if self.part else ""
        return re.sub(r"\n(?!\n)", f"\n{indent}", text)


class Source:
    """A project's Python, JavaScript and TypeScript, as it is when this is made."""

    def __init__(self, root: Path, listed: Mapping[Place, str]) -> None:
        """`listed` has all the descriptions that the server gives."""
        self._listed = {place: words_of(text) for place, text in listed.items()}
        self._files: dict[str, str] = {}
        for path, content in source_files(root):
            if path.suffix in _READERS:
                with contextlib.suppress(UnicodeDecodeError):
                    self._files[path.relative_to(root).as_posix()] = content.decode()

    def has(self, place: Place) -> bool:
        """Whether another description could be written there."""
        with contextlib.suppress(NoPatch):
            return bool(self._match(place))
        return False

    def changes(self, edits: Sequence[Edit]) -> list[FileChange]:
        """Raises NoPatch unless all can be made, since they were measured together."""
        by_string: dict[tuple[str, int], list[tuple[_Match, Edit]]] = defaultdict(list)
        for edit in edits:
            if self._listed.get(edit.place) != words_of(edit.before):
                raise NoPatch(f"The description of {edit.place} is no longer the one that was measured.")
            match = self._match(edit.place)
            by_string[match.path, match.literal.start].append((match, edit))
        files: dict[str, str] = {}
        # From the end, so that what is still to be changed stays in its place.
        for path, start in sorted(by_string, reverse=True):
            files[path] = _rewritten(files.get(path, self._files[path]), by_string[path, start])
        return [FileChange(path, self._files[path], files[path]) for path in sorted(files)]

    def _match(self, place: Place) -> _Match:
        text = self._listed[place]
        match = _only_match(self._files, place, text)
        if twins := [other for other, same in self._listed.items() if same == text and other != place]:
            raise NoPatch(f"The description of {place} is shared with {twins[0]}.")
        return match


def unified_diff(changes: Sequence[FileChange]) -> str:
    """For `git apply` or `patch -p1`."""
    lines = (
        line
        for change in changes
        for line in difflib.unified_diff(
            lines_of(change.before), lines_of(change.after), f"a/{change.path}", f"b/{change.path}"
        )
    )
    return "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines
    )


def lines_of(text: str) -> list[str]:
    """With their ends, as git counts them."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def _only_match(files: Mapping[str, str], place: Place, text: str) -> _Match:
    if not text.strip():
        raise NoPatch(f"{place} has no description yet, so there is no text to replace.")
    matches = list(_matches(files, text))
    matches = [match for match in matches if not match.part] or matches
    # Beside TypeScript, the same text in JavaScript is the compiler's output.
    if any(match.path.endswith(_TYPESCRIPT) for match in matches):
        matches = [match for match in matches if not match.path.endswith(_JAVASCRIPT)]
    if not matches:
        raise NoPatch(
            f"The description of {place} is not one string in this folder's Python, JavaScript or TypeScript."
        )
    if len(matches) > 1:
        lines = sorted(
            (match.path, files[match.path].count("\n", 0, match.literal.start) + 1) for match in matches
        )
        where = first_few([f"{path}:{line}" for path, line in lines], 4)
        raise NoPatch(f"The description of {place} is written {len(matches)} times: {where}.")
    return matches[0]


def _matches(files: Mapping[str, str], text: str) -> Iterator[_Match]:
    wanted = words_of(text)
    telltale = max(re.findall(r"[A-Za-z]+", wanted), key=len, default="")
    # A framework may take a docstring's first lines for the tool, and its `Args:` for the parameters.
    spaced = r"\s+".join(map(re.escape, wanted.split()))
    part = re.compile(rf"(?m)^(?P<indent> *)(?P<name>(?::param )?\w+(?: \(.*?\))?: +)?(?P<text>{spaced}) *$")
    for path, source in files.items():
        for literal in _literals(path, source) if telltale in source else ():
            if words_of(literal.value) == wanted:
                yield _Match(path, literal)
            elif literal.is_docstring:
                yield from (_Match(path, literal, found) for found in part.finditer(literal.value))


@lru_cache(256)
def _literals(path: str, source: str) -> list[Literal]:
    """Their offsets leave out a byte-order mark."""
    return _READERS[Path(path).suffix](source.removeprefix(_BYTE_ORDER_MARK))


def _rewritten(source: str, edits: Sequence[tuple[_Match, Edit]]) -> str:
    """The edits are of one string."""
    (match, edit), *_ = edits
    unsafe = NoPatch(f"The description of {edit.place} is written in a way that cannot be edited safely.")
    literal, value, free_until = match.literal, match.literal.value, len(match.literal.value)
    for match, edit in sorted(edits, key=lambda pair: pair[0].span, reverse=True):
        start, end = match.span
        if end > free_until:
            raise unsafe
        value, free_until = value[:start] + match.laid_out(edit.after) + value[end:], start
    written = literal.write(value).replace("\n", "\r\n" if "\r\n" in source else "\n")
    shift = source.startswith(_BYTE_ORDER_MARK)
    changed = source[: literal.start + shift] + written + source[literal.end + shift :]
    read_back = (each.value for each in _literals(match.path, changed) if each.start == literal.start)
    if words_of(next(read_back, "")) != words_of(value):
        raise unsafe
    return changed
