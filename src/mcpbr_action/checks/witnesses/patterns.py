"""A server's regular expressions: matched in linear time, and turned into texts that match them."""

import re
import string
import warnings
from collections.abc import Iterator
from functools import lru_cache
from re import _parser  # type: ignore[attr-defined]
from typing import Any

from pydantic_core import SchemaError, SchemaValidator, core_schema

_LOOKAROUND = re.compile(r"\(\?<?[=!][^()]*\)")
_ALPHABET = string.ascii_lowercase + string.digits + string.ascii_uppercase + string.punctuation + " "
_CATEGORIES = {"DIGIT": r"\d", "WORD": r"\w", "SPACE": r"\s"}
# As JSON Schema means them. Rust's take in all of Unicode, and `\w{1,255}` is then too large to compile.
_ASCII = {r"\w": "[0-9A-Za-z_]", r"\W": "[^0-9A-Za-z_]", r"\d": "[0-9]", r"\D": "[^0-9]"}
MOST_PARTS = 2_000


@lru_cache(maxsize=256)
def _compiled(pattern: str) -> SchemaValidator | None:
    pattern = re.sub(r"\\.", lambda escape: _ASCII.get(escape[0], escape[0]), _LOOKAROUND.sub("", pattern))
    try:
        return SchemaValidator(core_schema.str_schema(pattern=pattern))
    except (SchemaError, UnicodeError):
        return None


def found_in(pattern: str, text: str) -> bool | None:
    """None if the pattern cannot be read. Rust's engine never backtracks, so it leaves out lookarounds."""
    compiled = _compiled(pattern)
    return compiled.isinstance_python(text) if compiled else None


@lru_cache(maxsize=256)
def samples(pattern: str, length: int = 1) -> list[str]:
    """Texts that are likely to match. Each open repeat is tried at its shortest and at `length`."""
    try:
        with warnings.catch_warnings(action="ignore"):
            parsed = _parser.parse(_LOOKAROUND.sub("", pattern).replace("(?<", "(?P<"))
        texts = ["".join(_Writer(choice, n).write(parsed)) for choice in (0, -1, 1, 2) for n in (length, 0)]
    except (re.error, ValueError, OverflowError, RecursionError):
        return []
    return list(dict.fromkeys(texts))


class _Writer:
    def __init__(self, choice: int, repeats: int) -> None:
        self._choice, self._repeats, self._left = choice, repeats, MOST_PARTS

    def write(self, parsed: Any) -> Iterator[str]:
        for code, value in parsed:
            if (left := self._left - 1) < 0:
                return
            self._left = left
            match code.name:
                case "LITERAL":
                    yield chr(value)
                case "ANY" | "NOT_LITERAL":
                    yield self._one_of([each for each in "a0A " if ord(each) != value])
                case "IN":
                    yield self._character(value)
                case "BRANCH":
                    yield from self.write(self._one_of(value[1]))
                case "SUBPATTERN":
                    yield from self.write(value[-1])
                case "MAX_REPEAT" | "MIN_REPEAT":
                    least, most, inner = value
                    for _ in range(min(max(least, self._repeats), most, self._left)):
                        yield from self.write(inner)

    def _character(self, members: list[Any]) -> str:
        if members[0][0].name == "NEGATE":
            others = {each for member in members[1:] for each in _characters(*member)}
            return str(self._one_of([each for each in _ALPHABET if each not in others] or "é"))
        return str(self._one_of(_characters(*self._one_of(members))))

    def _one_of(self, options: Any) -> Any:
        return options[self._choice % len(options)]


def _characters(code: Any, value: Any) -> str:
    if code.name == "LITERAL":
        return chr(value)
    if code.name == "RANGE":
        return "".join(map(chr, range(value[0], min(value[1], value[0] + 127) + 1)))
    kind = _CATEGORIES[value.name.rpartition("_")[2]]
    return "".join(re.findall(kind.upper() if "_NOT_" in value.name else kind, _ALPHABET))
