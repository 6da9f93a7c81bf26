"""Calls a tool that reads or computes, on what is known to be there."""

from itertools import chain, islice

from mcpbr_action.checks.sweep.state.arguments import naming
from mcpbr_action.checks.sweep.state.calls import Calls
from mcpbr_action.checks.sweep.state.options import vary_options
from mcpbr_action.checks.sweep.state.paging import turn_pages
from mcpbr_action.checks.sweep.state.results import MARKER, Result, markers_in
from mcpbr_action.checks.sweep.state.tools import LocalTool
from mcpbr_action.checks.sweep.state.unknown import NEVER_WRITTEN, try_unknown
from mcpbr_action.util.json_data import Json

_SORTS_TRIED = 3


async def read(calls: Calls, tool: LocalTool) -> tuple[Json, Result] | None:
    things = list(islice(calls.things.nearest(tool), _SORTS_TRIED))
    tries = chain(*(naming(calls, tool, thing) for thing in things), calls.plain_arguments(tool))
    if found := await calls.first_to_work(tool, tries, most=2 * _SORTS_TRIED + 3):
        calls.things.learn(tool, found[1])
    return found


async def examine(calls: Calls, tool: LocalTool) -> None:
    if (found := await read(calls, tool)) is None:
        return
    arguments = await _search(calls, tool, *found)
    await vary_options(calls, tool, arguments)
    await turn_pages(calls, tool, arguments)
    await try_unknown(calls, tool, found[0])


async def _search(calls: Calls, tool: LocalTool, arguments: Json, result: Result) -> Json:
    """Returns the arguments that find the most, since options show only on several rows."""
    query = next((each for each in tool.required if each.kind == "query" and not each.is_sql), None)
    if query is None or not result.worked:
        return arguments
    word = str(query.value_in(arguments))
    nothing = await calls.call(tool, query.put(arguments, NEVER_WRITTEN))
    if MARKER.fullmatch(word) and nothing.worked:
        own = next((each.markers for each in calls.things.all if word in each.markers), set())
        finds = _shows(result, own, nothing)
        calls.promise(tool, f"`{query.name}` finds what was written", finds)
        if finds:
            shouted = await calls.call(tool, query.put(arguments, word.upper()))
            calls.promise(tool, f"`{query.name}` finds it in capitals too", _shows(shouted, own, nothing))
    best = (len(result.items), arguments)
    for broad in ("quince", "e"):
        wider = await calls.call(tool, query.put(arguments, broad))
        if wider.worked and len(wider.items) > best[0]:
            best = (len(wider.items), query.put(arguments, broad))
    return best[1]


def _shows(result: Result, own: set[str], nothing: Result) -> bool:
    """It has the thing's words, and is more than the answer for no match with the query said back."""
    alike = MARKER.sub("", result.steady.lower()) == MARKER.sub("", nothing.steady.lower())
    return result.worked and not alike and bool(own & markers_in(result.data))
