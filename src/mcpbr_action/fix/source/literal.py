"""A string as a program writes it, and what Python and JavaScript have in common in writing one."""

import re
import textwrap
from collections.abc import Callable
from dataclasses import dataclass

_WIDTH, _NARROWEST = 88, 40
_SHORT_ESCAPES = {"\\": "\\\\", "\n": "\\n", "\t": "\\t"}


@dataclass(frozen=True)
class Literal:
    """One string, or several that the program joins."""

    start: int
    end: int
    value: str
    write: Callable[[str], str]
    """The source, in the same style, for another value."""
    is_docstring: bool = False


def escaped(text: str, *, keep_newlines: bool = False) -> str:
    """Without its quotes, which the caller escapes afterwards."""

    def spelt(character: str) -> str:
        if character == "\n" and keep_newlines:
            return character
        plain = character.isprintable() or ord(character) > 0xFFFF
        return _SHORT_ESCAPES.get(character, character if plain else f"\\u{ord(character):04x}")

    return "".join(map(spelt, text))


def quoted(text: str, quote: str) -> str:
    return quote + escaped(text).replace(quote, f"\\{quote}") + quote


def in_pieces(text: str, quote: str, indent: str, joiner: str) -> str:
    """Strings that add up to `text`, one to a line."""
    wrapper = textwrap.TextWrapper(
        max(_WIDTH - len(indent), _NARROWEST),
        expand_tabs=False,
        replace_whitespace=False,
        drop_whitespace=False,
        break_long_words=False,
        break_on_hyphens=False,
    )
    pieces = [piece for line in re.findall(r"[^\n]+\n*|\n+", text) for piece in wrapper.wrap(line)]
    # A space ends a piece, and does not begin the next.
    for index in range(1, len(pieces)):
        if pieces[index].startswith(" ") and not pieces[index - 1].endswith("\n"):
            pieces[index - 1 : index + 1] = pieces[index - 1] + " ", pieces[index][1:]
    return f"{joiner}\n{indent}".join(quoted(piece, quote) for piece in pieces if piece)


def indent_at(source: str, offset: int) -> str:
    """That of the line which holds `offset`."""
    line = source[source.rfind("\n", 0, offset) + 1 : offset]
    return line[: len(line) - len(line.lstrip(" \t"))]
