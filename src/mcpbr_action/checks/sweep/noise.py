"""What differs from run to run, and what tells one argument's value from all else."""

import json
import re
from collections import Counter
from functools import lru_cache
from typing import Any

from mcpbr_action.checks.sweep.markers import plain_values
from mcpbr_action.util.json_data import Json

NOISE = "…"
LETTERS = "é漢字"
_NOISE = re.compile(
    r"\d{4}-\d\d-\d\d(?:[T +]\d\d(?::|%3A)\d\d(?:(?::|%3A)\d\d(?:[.,]\d+)?)?(?:Z|[+-]\d\d:?\d\d)?)?"
    r"|\b20\d{6}(?:[T_-]?\d{6}Z?)?\b|\d{4}/\d\d/\d\d|\b\d\d:\d\d:\d\d(?:\.\d+)?"
    r"|(?<![\d.])[12]\d{9}(?:\d{3}){0,3}(?:\.\d+)?(?!\d)|\b0x[0-9a-f]{6,}|\b\d+(?:\.\d+)? ?(?:ms|s|seconds)\b"
    r"|(?<=mcpbr-action[@/ ])\d[\w.]*"  # Some servers pass on their client's version.
    r"|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?<![0-9a-z])[0-9a-f]{16,}(?![0-9a-z])",
    re.IGNORECASE,
)
_MARK = re.compile(r"mk[0-9a-f]{5}|\d{6}$|^[0-9a-f-]{24,}$|^20(?:2[23]|9[89])-\d\d-\d\d")
_NAMES = re.compile(r"[\w.:*{}-]+(?:, ?[\w.:*{}-]+)+")
_SMALLEST_ID = 1000
_SHORT = 1000


def quiet(text: str) -> str:
    """Without dates, times, durations and long ids."""
    return _remembered(text) if len(text) <= _SHORT else _NOISE.sub(NOISE, text)


@lru_cache(maxsize=4096)
def _remembered(text: str) -> str:
    """The same names and values come with every call of a tool."""
    return _NOISE.sub(NOISE, text)


def in_order(text: str) -> str:
    """A list of names may have been a set, whose order differs at each start."""
    return ",".join(sorted(re.split(r", ?", text))) if _NAMES.fullmatch(text) else text


def marks_of(arguments: Json) -> dict[str, str]:
    """By dotted name, the part of each value that nothing else would hold by chance."""
    found = {name: mark for name, value in plain_values(arguments) if (mark := _mark(value))}
    counts = Counter(found.values())
    return {name: mark for name, mark in found.items() if counts[mark] == 1}


def holds(text: str, mark: str) -> bool:
    if mark not in text.lower():
        return False
    return not mark.isdigit() or re.search(rf"(?<![0-9a-f]){mark}(?![0-9a-f])", text) is not None


def holds_letters(text: str, *, after: str) -> bool:
    """JSON inside a text may have them as escapes."""
    return any(after + form in text for form in (LETTERS, json.dumps(LETTERS)[1:-1]))


def _mark(value: Any) -> str:
    if type(value) is int:
        return str(value) if value >= _SMALLEST_ID and value % 100 else ""
    found = _MARK.search(value) if isinstance(value, str) else None
    return found[0] if found else ""
