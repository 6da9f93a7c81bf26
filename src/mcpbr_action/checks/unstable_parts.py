"""The parts of definitions that differ between two starts of one build, and comparisons that leave them out.

A part is a JSON Pointer into a tool's definition. Where less than the whole of it varies, it ends in
`#order` or `#numbers`, so that a real change to it is still seen.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from mcpbr_action.record.run import Run
from mcpbr_action.record.server_info import Tool
from mcpbr_action.record.transcript import ServerView
from mcpbr_action.util.json_data import Json

Unstable = Mapping[str, Sequence[str]]
"""By tool, its parts. The server's instructions are under the empty name."""

WHOLE_TOOL = ""
MANNERS = ("#order", "#numbers")
_DEEPEST = 40
_ABSENT = object()
_TOKEN = re.compile(r"\w+|[^\w\s]")
# A word with a digit, or a part of an id that happens to have none.
_NUMBER = re.compile(r"\b(?=\w*\d)\w+|(?<=-)[a-f]{4}(?=-)|\b[a-f]{8,}\b")


def differing(one: Mapping[str, Json], other: Mapping[str, Json]) -> dict[str, list[str]]:
    """Of two sets of definitions by name."""
    found = {
        name: list(_parts(one.get(name, _ABSENT), other.get(name, _ABSENT))) for name in {**one, **other}
    }
    return {name: parts for name, parts in found.items() if parts}


def joined(*each: Unstable) -> dict[str, list[str]]:
    names = sorted({name for unstable in each for name in unstable})
    return {name: sorted({part for unstable in each for part in unstable.get(name, ())}) for name in names}


def unstable_in_any(*runs: Run | None) -> dict[str, list[str]]:
    """Chance can hide a part from one run's few starts, so both sides of a comparison count."""
    return joined(*(run.checks.unstable for run in runs if run and run.checks))


def unstable_for_replay(run: Run, reference: Run | None) -> dict[str, list[str]]:
    """Going past a part that varies freely in only one build could hide what the change did to the agent."""
    now, before = unstable_in_any(run), unstable_in_any(reference)
    return {
        name: [
            part
            for part in parts
            if part.endswith(MANNERS) or (part in now.get(name, ()) and part in before.get(name, ()))
        ]
        for name, parts in joined(now, before).items()
    }


def steadied(before: Json, now: Json, parts: Sequence[str]) -> Json:
    """`now`, with what `before` has wherever the two differ only as two starts do."""
    for part in parts:
        pointer, _, manner = part.rpartition("#") if part.endswith(MANNERS) else (part, "", "")
        keys = [key.replace("~1", "/").replace("~0", "~") for key in pointer.split("/")[1:]]
        now = _restored(before, now, keys, manner)
    return now


def steadied_tools(before: Sequence[Tool], now: Sequence[Tool], unstable: Unstable) -> list[Tool]:
    """The same for a server's tools."""
    had, has = ({tool.name: tool for tool in tools} for tools in (before, now))
    return list(_steadied_by_key(had, has, unstable).values())


def steadied_view(before: ServerView, now: ServerView, unstable: Unstable) -> ServerView:
    """The same for all that an agent is shown."""
    old, new = ({"instructions": view.instructions} for view in (before, now))
    instructions = steadied(old, new, unstable.get("", ()))["instructions"]
    return ServerView(instructions=instructions, tools=_steadied_by_key(before.tools, now.tools, unstable))


def _steadied_by_key(before: dict[str, Tool], now: dict[str, Tool], unstable: Unstable) -> dict[str, Tool]:
    found = {}
    for key, tool in (now | before).items():
        parts = unstable.get(tool.name, ())
        if key in before and key in now:
            steady = steadied(shown(tool), shown(now[key]), [part for part in parts if part != WHOLE_TOOL])
            fields = {"description": steady["description"], "input_schema": steady["inputSchema"]}
            found[key] = now[key].model_copy(update=fields)
        # One that comes and goes is there if it was before.
        elif key in (before if WHOLE_TOOL in parts else now):
            found[key] = tool
    return found


def shown(tool: Tool) -> Json:
    """What an agent is shown of it, under the protocol's names."""
    return {"description": tool.description, "inputSchema": tool.input_schema}


def _parts(one: Any, other: Any, pointer: str = "") -> Iterator[str]:
    if one == other:
        return
    shallow = pointer.count("/") < _DEEPEST
    if isinstance(one, dict) and isinstance(other, dict) and shallow:
        for key in one | other:
            escaped = key.replace("~", "~0").replace("/", "~1")
            yield from _parts(one.get(key, _ABSENT), other.get(key, _ABSENT), f"{pointer}/{escaped}")
    elif _alike(one, other, "order"):
        yield f"{pointer}#order"
    elif _are_parallel(one, other) and shallow and all(isinstance(item, dict) for item in one):
        for index, pair in enumerate(zip(one, other, strict=True)):
            yield from _parts(*pair, f"{pointer}/{index}")
    else:
        yield f"{pointer}#numbers" if _alike(one, other, "numbers") else pointer


def _are_parallel(one: Any, other: Any) -> bool:
    return isinstance(one, list) and isinstance(other, list) and len(one) == len(other)


def _alike(one: Any, other: Any, manner: str) -> bool:
    if isinstance(one, str) and isinstance(other, str):
        texts = [_NUMBER.sub("0", text) if manner == "numbers" else text for text in (one, other)]
        return sorted(_TOKEN.findall(texts[0])) == sorted(_TOKEN.findall(texts[1]))
    if _are_parallel(one, other) and manner == "order":
        return _in_order(one) == _in_order(other)
    return False


def _in_order(items: list[Any]) -> list[str]:
    return sorted(json.dumps(item, sort_keys=True) for item in items)


def _restored(before: Any, now: Any, keys: list[str], manner: str) -> Any:
    if not keys:
        return before if not manner or _alike(before, now, manner) else now
    key, rest = keys[0], keys[1:]
    if isinstance(before, dict) and isinstance(now, dict):
        value = _restored(before.get(key, _ABSENT), now.get(key, _ABSENT), rest, manner)
        return {name: item for name, item in (now | {key: value}).items() if item is not _ABSENT}
    if _are_parallel(before, now):
        pairs = enumerate(zip(before, now, strict=True))
        return [_restored(old, new, rest, manner) if str(at) == key else new for at, (old, new) in pairs]
    return now
