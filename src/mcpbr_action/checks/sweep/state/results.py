"""Reads a result, whether it is JSON, what Python prints, or lines of text."""

import ast
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from mcpbr_action.checks.observations import Exchange
from mcpbr_action.checks.outcomes import said, worked
from mcpbr_action.checks.words import timeless
from mcpbr_action.util.json_data import compact_json, objects_at

MARKER = re.compile(r"quince\d{4}")
"""The words that are written, so that they can be known again."""
_DEEPEST = 8
_LONGEST_PRINTED = 20_000
_LEAST_LINES = 3
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_DURATION = re.compile(
    r"\d[\d.]* ?(?:[mµn]?s|seconds?)\b|(?:took|elapsed|duration|latency|time|age|ms)\w*\W{1,4}[\d.e-]+", re.I
)
_IDS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"\bid\b\W{1,4}([\w-]+)",
        rf"({_UUID})",
        r"#(\d+)\b",
        r"\b([a-z]+[-_][a-z]*\d\w*|(?=[a-f]*\d)[0-9a-f]{7,40}|[a-z]\d+)\b",
        r"(?<![\w.:-])(\d+)(?![\w-]|[.:]\d)",
    )
]
_NOTHING_THERE = re.compile(
    r"^\W*(?:there (?:are|is) no|no|nothing|found (?:0|no)|0)\b(?![.:,]\S)", re.IGNORECASE
)
_LONGEST_NOTICE = 200
_LIST_LINE = re.compile(r"\s*(?:[-*•\[#]|\d+[.):])")


def marker(number: int) -> str:
    return f"quince{number:04}"


def markers_in(value: Any) -> set[str]:
    return set(MARKER.findall(compact_json(value).lower()))


@dataclass
class Result:
    exchange: Exchange

    @cached_property
    def worked(self) -> bool:
        """One that was too large to keep shows nothing."""
        return worked(self.exchange) and self.exchange.body is not None

    @property
    def is_only_text(self) -> bool:
        return all(each.get("type") == "text" for each in objects_at(self.exchange.result, "content"))

    @cached_property
    def data(self) -> Any:
        """What the model reads: data if it is that, and else text."""
        text = said(self.exchange)
        parsed = _parsed(text) if text.strip() else self.exchange.result.get("structuredContent")
        blocks = self.exchange.result.get("content")
        if parsed is None and isinstance(blocks, list) and len(blocks) > 1:
            # FastMCP gives each item of a list a block of its own.
            rows = [_parsed(str(each.get("text"))) for each in blocks if isinstance(each, dict)]
            parsed = rows if all(rows) else None
        return text if parsed is None else parsed

    @cached_property
    def steady(self) -> str:
        """Without the times and durations in it."""
        return steady(self.data)

    @cached_property
    def rows(self) -> list[Any] | None:
        """The longest list near the top of its data. One of records goes before one of words."""
        level = [self.data]
        for _ in range(3):
            if lists := [each for each in level if isinstance(each, list)]:
                return max(
                    lists, key=lambda each: (bool(each) and isinstance(each[0], dict | list), len(each))
                )
            level = [inner for each in level if isinstance(each, dict) for inner in each.values()]
        return None

    @cached_property
    def items(self) -> list[Any]:
        """Its rows, or the lines of its text that look like a list's."""
        if not isinstance(self.data, str):
            return self.rows or []
        lines = [line for line in self.data.splitlines() if line.strip()]
        return [line for line in lines if _LIST_LINE.match(line)] or [
            line for line in lines if MARKER.search(line) or len(lines) >= _LEAST_LINES
        ]

    @property
    def finds_nothing(self) -> bool:
        """Its lists are empty, or it says so in a sentence or two."""
        if not isinstance(self.data, str):
            return self.rows == []
        is_a_notice = len(self.data) <= _LONGEST_NOTICE and not markers_in(self.data)
        return is_a_notice and _NOTHING_THERE.match(self.data) is not None

    @cached_property
    def markers(self) -> set[str]:
        """Those that it did not merely repeat from the call."""
        if not self.worked:
            return set()
        shown = [self.data, self.exchange.result.get("structuredContent")]
        return markers_in(shown) - markers_in(self.exchange.params)


def steady(data: Any) -> str:
    return _DURATION.sub("", timeless(data if isinstance(data, str) else compact_json(data)))


def fields(data: Any, key: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Each single value with the name of its field, those of the outer level first."""
    if not isinstance(data, dict | list):
        yield key, data
    elif depth < _DEEPEST:
        pairs = list(data.items()) if isinstance(data, dict) else [(key, each) for each in data]
        for name, inner in sorted(pairs, key=lambda pair: isinstance(pair[1], dict | list)):
            yield from fields(inner, str(name), depth + 1)


def id_in(text: str) -> str | None:
    text = MARKER.sub("", timeless(text[:2000]))
    return next((found[1] for pattern in _IDS if (found := pattern.search(text))), None)


def _parsed(text: str) -> Any:
    text = text.strip()
    if text.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return json.loads(text)
    if text.startswith(("{'", "[{'", "[('", "['")) and len(text) <= _LONGEST_PRINTED:
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return json.loads(json.dumps(ast.literal_eval(text)))
    return None
