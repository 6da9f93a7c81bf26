"""Makes things, and reads them back."""

from mcpbr_action.checks.sweep.state.arguments import creating
from mcpbr_action.checks.sweep.state.calls import Calls
from mcpbr_action.checks.sweep.state.results import markers_in
from mcpbr_action.checks.sweep.state.things import Thing
from mcpbr_action.checks.sweep.state.tools import LocalTool
from mcpbr_action.checks.sweep.state.views import readers_of, view_of
from mcpbr_action.util.json_data import Json, compact_json

READ_BACK = "what it writes can be read back"
_COPIES = 5
"""Enough for three pages of two, and for an order."""


async def create_some(calls: Calls, tool: LocalTool) -> None:
    if (first := await create(calls, tool)) is None:
        return
    view = await view_of(calls, first)
    visible = first.markers & view.markers
    if view.reads and first.markers:
        calls.promise(tool, READ_BACK, bool(visible))
    for each in tool.parameters if visible else ():
        if (own := markers_in(each.value_in(first.arguments or {})) & first.markers) and each.required:
            calls.promise(tool, f"`{each.name}` can be read back", own <= visible)
        elif own:
            calls.effect(tool, each.name, own <= visible)
    shows = {reader: view.shows(calls, reader, first) for reader in readers_of(calls, first) if first.markers}
    calls.readers[tool] = [reader for reader, held in shows.items() if held]
    for reader, held in shows.items():
        calls.promise(reader, f"it shows what `{tool.label}` wrote", held)
    later = [await create(calls, tool) for _ in range(_COPIES - 1 if first.markers else 0)]
    if visible and all(later):
        # A list that shows only its newest few would hide it, so one reader that still has it is enough.
        now = await view.again(calls)
        calls.promise(tool, "later calls keep what an earlier one wrote", bool(visible & now.markers))
        for (reader, _), result in zip(now.reads, now.results, strict=True):
            if ours := [compact_json(row) for row in result.items if markers_in(row) & first.markers]:
                calls.always(reader, "it gives no row twice", len(set(ours)) == len(ours))
        ids = [value for each in (first, *later) if each for words, value in each.values if words == ("id",)]
        if len(ids) == _COPIES and not tool.overwrites:
            calls.promise(tool, "each call gives a new id", len(set(ids)) == _COPIES)


async def create(calls: Calls, tool: LocalTool) -> Thing | None:
    found = await calls.first_to_work(tool, creating(calls, tool))
    return remember(calls, tool, found[0], found[1].data) if found else None


def remember(calls: Calls, tool: LocalTool, arguments: Json, answer: object) -> Thing:
    taken = {found for each in calls.things.all for found in each.markers}
    thing = Thing(tool, arguments, markers_in(arguments) - taken)
    thing.learn(arguments)
    thing.learn(answer)
    calls.things.all.append(thing)
    return thing
