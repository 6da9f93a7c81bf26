"""What a reviewer is shown of an edited description or schema: the parts that differ."""

from difflib import SequenceMatcher
from typing import Any

from mcpbr_action.checks.schemas import place
from mcpbr_action.util.json_data import Json, compact_json
from mcpbr_action.util.text import clip, first_few

_SHOWN_WHOLE = 200
_WORDS_AROUND = 5
_MOST_WORDS = 2000
"""Of the part that differs. Comparing takes the square of that."""
_MOST_KEYWORDS = 10
_LONGEST = 1000


def of_texts(before: str, now: str) -> tuple[str, str]:
    """Short texts stay whole."""
    old, new = before.split(), now.split()
    if max(len(before), len(now)) <= _SHOWN_WHOLE or old == new:
        return clip(before, _LONGEST), clip(now, _LONGEST)
    alike = next((at for at, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1]), None)
    start = max(0, (min(len(old), len(new)) if alike is None else alike) - _WORDS_AROUND)
    window = slice(start, start + _MOST_WORDS)
    groups = list(SequenceMatcher(None, old[window], new[window]).get_grouped_opcodes(_WORDS_AROUND))
    return (
        _passages(old, [(start + group[0][1], start + group[-1][2]) for group in groups]),
        _passages(new, [(start + group[0][3], start + group[-1][4]) for group in groups]),
    )


def _passages(words: list[str], spans: list[tuple[int, int]]) -> str:
    text = " … ".join(" ".join(words[start:end]) for start, end in spans)
    return clip(f"{'… ' * (spans[0][0] > 0)}{text}{' …' * (spans[-1][1] < len(words))}", _LONGEST)


def of_schemas(before: Json, now: Json) -> tuple[str, str]:
    """Each keyword that differs, as in "`limit.maximum`: 50"."""
    old, new = _keywords(before), _keywords(now)
    was: list[str] = []
    has: list[str] = []
    for path in (path for path in new | old if old.get(path) != new.get(path)):
        texts = of_texts(old.get(path, ""), new.get(path, ""))
        for shown, text in zip((was, has), texts, strict=True):
            shown += [f"{place(path)}: {text}"] if text else []
    return clip(first_few(was, _MOST_KEYWORDS), _LONGEST), clip(first_few(has, _MOST_KEYWORDS), _LONGEST)


def _keywords(schema: Json) -> dict[str, str]:
    """Each value as JSON, by its path. A list of plain values, such as an `enum`, is one."""
    found = {}
    waiting: list[tuple[str, Any]] = [(f"/{key}", value) for key, value in schema.items()]
    for path, value in waiting:
        if isinstance(value, dict) and value:
            waiting += [(f"{path}/{key}", inner) for key, inner in value.items()]
        elif isinstance(value, list) and any(isinstance(inner, dict) for inner in value):
            waiting += [(f"{path}/{index}", inner) for index, inner in enumerate(value)]
        else:
            found[path] = compact_json(value)
    return found
