"""Where what a server shows now first parts from what it showed before, and which text is only noise."""

import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import zip_longest
from typing import Any

from mcpbr_action.checks.unstable_parts import Unstable, steadied_view
from mcpbr_action.record.messages import is_text, text_of
from mcpbr_action.record.server_info import Tool
from mcpbr_action.record.transcript import ServerView, ToolResult
from mcpbr_action.record.trial import Difference
from mcpbr_action.util.json_data import Json, compact_json, digest
from mcpbr_action.util.patterns import all_matches, replace_matches

_CONTEXT, _SHOWN = 80, 400
_VALUE, _SHORTEST_PART = re.compile(r"[\w.:+-]+"), 4

# Most specific first. Plain numbers are absent on purpose: a changed number is usually a changed answer.
_LOOKS_VOLATILE = (
    r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:?\d\d)?",
    r"(Mon|Tue|Wed|Thu|Fri|Sat|Sun),? \w+ +\w+ (\d{4} )?\d\d:\d\d:\d\d",
    r"\b[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}\b",
    r"\b1[6-9]\d{8}(\d{3}){0,3}(\.\d+)?\b",
    r"\b\d\d:\d\d:\d\d(\.\d+)?\b",
    r"\b\d+(\.\d+)? ?(ns|µs|ms|s|seconds)\b",
    r"\b0x[0-9a-f]{6,}\b",
    r"(?<![0-9a-zA-Z])[0-9a-f]{12,}\b",
    r"/tmp/[\w.-]+",
)


def in_view(
    before: ServerView, now: ServerView, ignore: Sequence[str], unstable: Unstable | None = None
) -> Difference | None:
    """A recording that saw another start of the same build is as good a sample as this one."""
    now = steadied_view(before, now, unstable or {})
    if found := _between(before.instructions, now.instructions, ignore):
        return Difference(kind="instructions", **found)
    for name, tool in (before.tools | now.tools).items():
        if found := _between(_definition(before.tools.get(name)), _definition(now.tools.get(name)), ignore):
            return Difference(kind="definition", tool=tool.name, **found)
    # Order is left out: some servers list from a hash map, and would otherwise never replay.
    return None


def in_result(
    tool: str,
    arguments: Json,
    before: ToolResult,
    now: ToolResult,
    ignore: Sequence[str],
    to_come: Callable[[], str],
) -> Difference | None:
    """`to_come` gives the calls, words and grading that would follow. What reaches those is never noise."""
    old, new = _result(before), _result(now)
    if old == new:
        return None
    later = to_come()
    harmless = [pattern for pattern in ignore if not passed_back(pattern, old, new, later)]
    if not (found := _between(old, new, harmless)):
        return None
    if any(passed_back(pattern, old, new, later) for pattern in found["volatile"]):
        found["volatile"] = []
    return Difference(kind="result", tool=tool, arguments=arguments, **found)


def _definition(tool: Tool | None) -> str:
    return (
        f"{tool.description}\n{json.dumps(tool.input_schema, sort_keys=True, ensure_ascii=False)}"
        if tool
        else ""
    )


def _result(result: ToolResult) -> str:
    # The same data in the server's own layout, which `replay.ignore` and older recordings go by.
    with suppress(ValueError, RecursionError):
        if result.written and compact_json(json.loads(result.written)) == text_of(result.content[:1]):
            result = result.as_written
    return as_text(result)


def as_text(result: ToolResult) -> str:
    """All that the model is shown of it."""
    parts = [
        block["text"] if is_text(block) else f"[{block['type']} {digest(block)}]" for block in result.content
    ]
    return ("[error] " if result.is_error else "") + "\n".join(parts)


def _between(before: str, now: str, ignore: Sequence[str]) -> dict[str, Any] | None:
    if before == now:
        return None
    before, now = without(ignore, before), without(ignore, now)
    if before == now:
        return None
    alike = next((index for index, (old, new) in enumerate(zip_longest(before, now)) if old != new), 0)
    start = max(0, alike - _CONTEXT)

    def excerpt(text: str) -> str:
        return f"{'…' * (start > 0)}{text[start : start + _SHOWN]}{'…' * (len(text) > start + _SHOWN)}"

    return {"before": excerpt(before), "now": excerpt(now), "volatile": explaining(before, now)}


def without(patterns: Sequence[str], text: str) -> str:
    for pattern in patterns:
        text = replace_matches(pattern, text, lambda found: "…" if found else "")
    return text


def passed_back(pattern: str, before: str, now: str, later: str) -> bool:
    """Whether something that `pattern` matched, and that has since changed, turns up in `later`."""
    old, new = set(all_matches(pattern, before)), set(all_matches(pattern, now))
    # A pattern may take in a label, as `id: \w+` does, which the agent would leave out.
    values = {_VALUE.findall(f"none {text}")[-1] for text in old - new}
    if any(re.search(rf"(?<!\w){re.escape(value)}(?!\w)", later) for value in values):
        return True
    # An agent also quotes parts: the hour of a time, or the start of a hash.
    parts = {word.strip(".:+-") for word in _VALUE.findall(later)} if old != new else set()
    had, has = "\n".join(old), "\n".join(new)
    return any(len(part) >= _SHORTEST_PART and (part in had) != (part in has) for part in parts)


def explaining(before: str, now: str) -> list[str]:
    """The fewest usual patterns under which two texts are the same; none if they really differ."""

    def same(patterns: Sequence[str]) -> bool:
        return without(patterns, before) == without(patterns, now)

    needed = list(_LOOKS_VOLATILE)
    if not same(needed):
        return []
    for pattern in reversed(_LOOKS_VOLATILE):
        if same(rest := [other for other in needed if other != pattern]):
            needed = rest
    return needed
