"""Whether a choice, a flag, a number or a date that is written can be told afterwards."""

from collections.abc import Callable
from typing import Any

from mcpbr_action.checks.sweep.state.calls import Calls
from mcpbr_action.checks.sweep.state.creating import remember
from mcpbr_action.checks.sweep.state.options import DATES, other_values
from mcpbr_action.checks.sweep.state.results import MARKER, markers_in, steady
from mcpbr_action.checks.sweep.state.things import Thing
from mcpbr_action.checks.sweep.state.tools import LocalTool
from mcpbr_action.checks.sweep.state.views import View, view_of
from mcpbr_action.util.json_data import Json, compact_json

_MOST_SETTINGS = 4


async def create_with_settings(calls: Calls, tool: LocalTool, usual: Callable[[], Json]) -> None:
    """Two things that differ in one setting are shown differently."""
    settings = [each for each in tool.parameters if each.kind != "id" and other_values(each)[1:]]
    for parameter in settings[:_MOST_SETTINGS] if calls.readers.get(tool) else ():
        values = other_values(parameter)[:2]
        first, second = [await _shown(calls, tool, parameter.put(usual(), value)) for value in values]
        if first and second:
            told = all(
                str(value).lower() in text for value, text in zip(values, (first, second), strict=True)
            )
            # They may differ by chance, so a difference counts only with the values in it.
            calls.effect(tool, parameter.name, False if first == second else told or None)


async def _shown(calls: Calls, tool: LocalTool, arguments: Json) -> str:
    """What is read of a new thing, without its words and its id."""
    if not (result := await calls.call(tool, arguments)).worked:
        return ""
    thing = remember(calls, tool, arguments, result.data)
    parts = _own_parts(await view_of(calls, thing, calls.readers[tool]), thing)
    ids = [value for words, value in thing.values if words[-1:] == ("id",)]
    parts = [_without(each, ids) for each in parts]
    return MARKER.sub("", _timeless_but_dates(parts).lower()) if parts else ""


def _own_parts(view: View, thing: Thing) -> list[Any]:
    parts = []
    for (reader, _), result in zip(view.reads, view.results, strict=True):
        rows = [result.data] if reader.opens_one and reader.required else result.rows or []
        parts.append([each for each in rows if markers_in(each) & thing.markers])
    # A list that had no room for it may be the only one to show the setting.
    return [each for rows in parts for each in rows] if all(parts) else []


def _without(part: Any, ids: list[Any]) -> Any:
    if not isinstance(part, dict):
        return part
    return {
        key: _without(each, ids)
        for key, each in part.items()
        if not (key.lower().endswith("id") and each in ids)
    }


def _timeless_but_dates(parts: list[Any]) -> str:
    text = compact_json(parts)
    return steady(text) + "".join(each for each in DATES if each in text)
