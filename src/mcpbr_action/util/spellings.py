"""The ways in which programs write a value by accident. One that means to hide it cannot be caught."""

import base64
import html
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import groupby
from urllib.parse import quote, quote_plus

SHORTEST_PIECE = 12
"""A piece of a secret is more often ordinary text than a whole one is."""

_SHORT_ESCAPES = {"\n": "n", "\r": "r", "\t": "t", "\b": "b", "\f": "f"}
# Three levels of JSON within JSON put up to seven backslashes before a character.
_BACKSLASHES = r"\\{1,7}"
_ENTITIES = {"&": "amp", "<": "lt", ">": "gt", '"': "quot", "'": "apos"}
# HTML that travels in Go's JSON has its ampersands escaped again.
_AMPERSAND = rf"(?:&|{_BACKSLASHES}u0026)"


def spellings(value: str) -> Iterator[str]:
    """As it is, in Python's quotes, in HTML, in a URL and in base64."""
    data = value.encode(errors="replace")
    yield from (value, repr(value)[1:-1], html.escape(value))
    yield from (quote(data), quote(data, safe=""), quote_plus(data))
    yield base64.b64encode(data).decode().rstrip("=")
    # Inside a longer text, as in Basic authentication, it starts at any of three places in a group.
    for shift in range(3):
        inner = base64.b64encode(data[shift : shift + (len(data) - shift) // 3 * 3]).decode()
        if len(inner) >= SHORTEST_PIECE:
            yield from (inner, inner.replace("+", "-").replace("/", "_"))


class Escapable:
    """Finds a text whichever of its characters a writer of JSON, URLs or HTML chose to escape.

    In JSON, PHP escapes `/`, Go `&<>`, Gson `=` and .NET `+`. They agree no better on the other two.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        # No writer escapes these, and looking for them is far quicker than the pattern.
        self.plain = max(re.findall("[A-Za-z0-9]*", text), key=len)

    def spans(self, within: str) -> list[tuple[int, int]]:
        return [found.span() for found in self._pattern.finditer(within)] if self.plain in within else []

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile(
            "".join(_run_of(character, len(list(run))) for character, run in groupby(self.text))
        )


def _run_of(character: str, count: int) -> str:
    if character.isascii() and character.isalnum():
        return character * count
    if character == "\\":
        # As one run, since backslashes in a row could be shared out among them in too many ways.
        return rf"(?:\\(?:u005[cC])?|%5[cC]){{{count},{8 * count}}}"
    units = character.encode("utf-16-be", errors="surrogatepass").hex(" ", 2).split()
    numbered = "".join(f"{_BACKSLASHES}u(?i:{unit})" for unit in units)
    short = _BACKSLASHES + re.escape(_SHORT_ESCAPES.get(character, character))
    # The character itself comes last, since `%` and `&` also begin their own escapes.
    ways = [_in_a_url(character), _in_html(character), numbered, short, re.escape(character)]
    return f"(?:{'|'.join(ways)}){{{count}}}"


def _in_a_url(character: str) -> str:
    """Also in an address that is a parameter of another."""
    escaped = "".join(f"%(?:25)?(?i:{byte:02x})" for byte in character.encode(errors="replace"))
    return rf"{escaped}|\+" if character == " " else escaped


def _in_html(character: str) -> str:
    named = f"|{_ENTITIES[character]}" if character in _ENTITIES else ""
    return f"{_AMPERSAND}(?:#0{{0,3}}{ord(character)}|#(?i:x0{{0,3}}{ord(character):x}){named});"
