"""Sentences that know which of their words are names, so that each output can set those its own way."""

import re
from collections.abc import Iterator

from mcpbr_action.util.text import one_line


class Code(str):
    """A name to be set as code: a task, a tool, a branch."""


class Phrase:
    def __init__(self, *parts: "str | Phrase") -> None:
        self.parts: tuple[str, ...] = tuple(_flat(parts))

    def __bool__(self) -> bool:
        return bool(self.parts)

    def __str__(self) -> str:
        return "".join(f"`{part}`" if isinstance(part, Code) else part for part in self.parts)


def _flat(parts: tuple[str | Phrase, ...]) -> Iterator[str]:
    for part in parts:
        yield from part.parts if isinstance(part, Phrase) else filter(None, [part])


def code(name: str, limit: int = 200) -> Phrase:
    return Phrase(Code(one_line(name, limit)))


def prose(message: str, limit: int = 600) -> Phrase:
    """One of the record's messages, which put names between backticks, on one line."""
    pieces = re.split(r"(?<!`)`([^`]+)`(?!`)", one_line(message, limit))
    return Phrase(*(Code(piece) if index % 2 else piece for index, piece in enumerate(pieces)))
