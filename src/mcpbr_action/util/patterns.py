"""Regular expressions that a user or a server wrote. `re` cannot be interrupted, so it never runs one."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from re import _parser  # type: ignore[attr-defined]
from typing import TYPE_CHECKING

from mcpbr_action.util.errors import RunAborted
from mcpbr_action.util.text import one_line

if TYPE_CHECKING:
    import regex

SECONDS = 2
_LONGEST_MATCH = 100_000
# An escape, or in the group a brace that starts no count.
_BRACE = re.compile(r"\\N\{[^}]*\}|\\.|(\{)(?!(?:\d+|\d*,\d*)\})", re.DOTALL)


class PatternTooSlow(RunAborted):
    """It says nothing of the server, and would hold up each later trial too."""


def checked(pattern: str) -> str:
    """Raises ValueError unless it is a pattern in Python's syntax that can be run."""
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"this is not a regular expression: {error}.") from None
    # `regex` writes out each repeat as it compiles, which no time limit covers.
    if _parser.parse(pattern).getwidth()[0] > _LONGEST_MATCH:
        raise ValueError(f"this needs more than {_LONGEST_MATCH:,} characters to match; lower its counts.")
    if "[:" in pattern:
        _require_known_classes(pattern)
    return pattern


def _require_known_classes(pattern: str) -> None:
    """`re` takes `[[:digits:]]` for a set of letters, and `regex` for a class that it does not know."""
    import regex

    try:
        first_match(pattern, "")
    except regex.error as error:
        raise ValueError(f"this is not a regular expression: {error}.") from None


def first_match(pattern: str, text: str) -> str | None:
    """A match may be empty, so compare the result with None."""
    with _limited(pattern, text) as compiled:
        found = compiled.search(text, timeout=SECONDS)
    return found[0] if found else None


def first_group(pattern: str, text: str) -> str | None:
    """Of the first match. If the pattern has no group, the whole match."""
    with _limited(pattern, text) as compiled:
        found = compiled.search(text, timeout=SECONDS)
    return found[min(compiled.groups, 1)] if found else None


def all_matches(pattern: str, text: str) -> list[str]:
    with _limited(pattern, text) as compiled:
        return [found[0] for found in compiled.finditer(text, timeout=SECONDS)]


def replace_matches(pattern: str, text: str, replacement: Callable[[str], str]) -> str:
    with _limited(pattern, text) as compiled:
        return compiled.sub(lambda found: replacement(found[0]), text, timeout=SECONDS)


@contextmanager
def _limited(pattern: str, text: str) -> Iterator["regex.Pattern[str]"]:
    import regex

    # To `re`, the braces of `/users/{id}` are text. To `regex`, they would ask for a fuzzy match.
    plain = _BRACE.sub(lambda found: r"\{" if found[1] else found[0], pattern)
    try:
        yield regex.compile(plain)
    except (TimeoutError, MemoryError):
        raise PatternTooSlow(
            f"The pattern `{one_line(pattern, 200)}` did not finish within {SECONDS} s on {len(text):,} "
            "characters. Simplify it: a repeat within a repeat is the usual cause."
        ) from None
