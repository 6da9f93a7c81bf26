"""Text from servers, models and tasks, made safe to size and to show."""

import json
import re
import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

_COLOUR = re.compile(r"\x1b\[[0-9;?]*[ -/]*[@-~]")
# Controls other than tab and newline, direction overrides, and what XML and UTF-8 cannot hold.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_WORKFLOW_COMMAND = re.compile(r"(?m)^[^\S\n]*:(?=:)|##(?=\w{0,12}\[)")

Value = TypeVar("Value")


def well_formed(value: Value) -> Value:
    """Text or JSON data without the half characters that JavaScript leaves when it slices a string."""
    if isinstance(value, str):
        return cast(Value, value.encode(errors="replace").decode())
    return cast(Value, json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace")))


def map_text(value: Any, change: Callable[[str], str]) -> Any:
    """JSON data with `change` made to each text in it, keys included."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {map_text(key, change): map_text(item, change) for key, item in value.items()}
    return [map_text(item, change) for item in value] if isinstance(value, list | tuple) else value


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("\ufffd", _COLOUR.sub("", text.replace("\r\n", "\n")))


def loggable(text: str) -> str:
    """`text` for a terminal or a CI log, where it must not act as a workflow command."""
    return _WORKFLOW_COMMAND.sub(lambda found: f"{found[0]} ", printable(text))


def loggable_json(text: str) -> str:
    """The same JSON in ASCII, so that no terminal or CI log obeys it or fails to show it."""
    plain = re.sub(r"[^\n -~]+", lambda found: json.dumps(found[0])[1:-1], text)
    return _WORKFLOW_COMMAND.sub(r"#\\u0023", plain)


def one_line(text: str, limit: int = 200) -> str:
    line = " ".join(printable(text[: limit * 20]).split())
    return line if len(line) <= limit else f"{line[: limit - 1]}…"


def clip(text: str, limit: int) -> str:
    """`text` within about `limit` characters, keeping both ends and saying what was cut."""
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]}\n[{len(text) - 2 * half:,} characters cut]\n{text[len(text) - half :]}"


def table_lines(rows: Sequence[Sequence[str]], gap: int) -> list[str]:
    """Plain text in columns that are `gap` spaces apart. No cell is wrapped, cut or read as markup."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table.grid(padding=(0, gap, 0, 0))
    for row in rows:
        table.add_row(*map(Text, row))
    lines = Console(width=sys.maxsize).render_lines(table, pad=False)
    return ["".join(piece.text for piece in line).rstrip() for line in lines]


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def in_words(items: Sequence[str]) -> str:
    """As in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def first_few(items: Sequence[str], most: int) -> str:
    """As in "a, b and 3 more"."""
    return ", ".join(items[:most]) + (f" and {len(items) - most:,} more" if len(items) > most else "")


def fill(template: str, values: dict[str, str]) -> str:
    """Replace each known `{name}` in one pass; other braces, and braces in the values, stay."""
    return re.sub(r"\{(\w+)\}", lambda found: values.get(found[1], found[0]), template)


def is_http_address(text: str) -> bool:
    return bool(re.fullmatch(r"https?://([^\s/@]*@)?([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?(/\S*)?", text))
