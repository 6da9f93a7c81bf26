"""Where what a server shows now first parts from what it showed before."""

import json
from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import Any

from mcpbr_action.record.messages import (
    is_text,
)
from mcpbr_action.record.server_info import Tool
from mcpbr_action.record.transcript import ServerView, ToolResult
from mcpbr_action.record.trial import Difference
from mcpbr_action.replay import volatile
from mcpbr_action.util.json_data import Json, digest

_CONTEXT, _SHOWN = 80, 400


def in_view(before: ServerView, now: ServerView, ignore: Sequence[str]) -> Difference | None:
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
    """`to_come` gives the recorded calls that would follow. An id that they pass back is never noise."""
    old, new = _result(before), _result(now)
    if old == new:
        return None
    later = to_come()
    harmless = [pattern for pattern in ignore if not volatile.passed_back(pattern, old, new, later)]
    if not (found := _between(old, new, harmless)):
        return None
    if any(volatile.passed_back(pattern, old, new, later) for pattern in found["volatile"]):
        found["volatile"] = []
    return Difference(kind="result", tool=tool, arguments=arguments, **found)


def _definition(tool: Tool | None) -> str:
    return (
        f"{tool.description}\n{json.dumps(tool.input_schema, sort_keys=True, ensure_ascii=False)}"
        if tool
        else ""
    )


def _result(result: ToolResult) -> str:
    parts = [
        block["text"] if is_text(block) else f"[{block['type']} {digest(block)}]" for block in result.content
    ]
    return ("[error] " if result.is_error else "") + "\n".join(parts)


def _between(before: str, now: str, ignore: Sequence[str]) -> dict[str, Any] | None:
    if before == now:
        return None
    before, now = volatile.without(ignore, before), volatile.without(ignore, now)
    if before == now:
        return None
    alike = next((index for index, (old, new) in enumerate(zip_longest(before, now)) if old != new), 0)
    start = max(0, alike - _CONTEXT)

    def excerpt(text: str) -> str:
        return f"{'…' * (start > 0)}{text[start : start + _SHOWN]}{'…' * (len(text) > start + _SHOWN)}"

    return {"before": excerpt(before), "now": excerpt(now), "volatile": volatile.explaining(before, now)}
