"""Calls a tool that reads or computes, on what is known to be there."""

from itertools import chain, islice

from mcpbr_action.checks.sweep.state.answers import keep_answer
from mcpbr_action.checks.sweep.state.arguments import names_one, naming, selectors
from mcpbr_action.checks.sweep.state.calls import Calls
from mcpbr_action.checks.sweep.state.options import repeats, vary_options
from mcpbr_action.checks.sweep.state.paging import turn_pages
from mcpbr_action.checks.sweep.state.parameters import Parameter
from mcpbr_action.checks.sweep.state.results import MARKER, Result, fields, markers_in
from mcpbr_action.checks.sweep.state.tools import LocalTool
from mcpbr_action.checks.sweep.state.unknown import NEVER_WRITTEN, try_unknown
from mcpbr_action.checks.sweep.state.values import judge_ending, try_values
from mcpbr_action.util.json_data import Json
from mcpbr_action.util.text import one_line

_SORTS_TRIED = 3


async def _read(calls: Calls, tool: LocalTool) -> tuple[Json, Result] | None:
    things = list(islice(calls.things.nearest(tool), _SORTS_TRIED))
    tries = chain(*(naming(calls, tool, thing) for thing in things), calls.plain_arguments(tool))
    if found := await calls.first_to_work(tool, tries, most=2 * _SORTS_TRIED + 3):
        calls.things.learn(tool, found[1])
    return found


async def read_at_the_start(calls: Calls, tool: LocalTool) -> None:
    result = await calls.call(tool, calls.plain_arguments(tool)[0])
    judge_ending(calls, tool, "nothing written yet", result)
    if result.worked:
        calls.things.learn(tool, result)


async def survey(calls: Calls, tool: LocalTool) -> tuple[Json, Json] | None:
    """Keeps its answers. Returns arguments that work, and those that find the most."""
    if (found := await _read(calls, tool)) is None:
        return None
    arguments, result = found
    is_steady = await repeats(calls, tool, arguments, result)
    keep_answer(calls, tool, "ordinary arguments", result)
    if query := query_of(tool):
        widest, broadest = await _search(calls, tool, query, arguments, result)
    else:
        widest, broadest = arguments, result
        calls.promise(tool, "its answer is not empty", _has_content(result, lists=tool.verb == "list"))
    await _open_each(calls, tool)
    await try_values(calls, tool, lambda: widest, tool.parameters, unvaried=broadest)
    if not is_steady:
        # Two throws of a die may well agree.
        calls.shown[tool].answers.clear()
    return arguments, widest


async def examine(calls: Calls, tool: LocalTool, arguments: Json, widest: Json) -> None:
    await vary_options(calls, tool, widest)
    await turn_pages(calls, tool, widest)
    await try_unknown(calls, tool, arguments)


def query_of(tool: LocalTool) -> Parameter | None:
    return next((each for each in tool.required if each.kind == "query" and not each.is_sql), None)


def _has_content(result: Result, *, lists: bool) -> bool | None:
    """What we wrote does not count, since a tool that creates may rightly begin to refuse it."""
    if result.markers:
        return None
    if isinstance(result.data, str):
        text = result.data.strip()
        if (lists and result.finds_nothing) or (not text and result.is_only_text):  # An image has no text.
            return False
        # A line or two may say in other words that there is nothing.
        return True if text.count("\n") > 1 else None
    if result.rows and all(row is None for row in result.rows):
        return False
    if len(result.rows or ()) > 1 or (result.rows and result.rows is result.data):
        return True
    # One list that is empty, such as that of warnings, does not make the answer so.
    has_text = any(isinstance(value, str) and value for _, value in fields(result.data))
    return False if not result.data or (result.rows == [] and not has_text) else None


async def _open_each(calls: Calls, tool: LocalTool) -> None:
    """The things that were there already may be long, nested or odd, as ours are not."""
    picker = next(filter(names_one, selectors(tool)), None)
    sort = next((each for each in calls.things.nearest(tool) if each.arguments is None), None)
    if picker is None or sort is None or tool.role != "read":
        return
    for thing in calls.things.all[:]:
        if thing.tool is sort.tool and (value := thing.value_for(picker)) is not None:
            result = await calls.call(tool, next(naming(calls, tool, thing)))
            words = f"`{picker.name}` as `{one_line(str(value), 40)}`"
            keep_answer(calls, tool, words, result)
            # An id may be another at each start.
            if picker.kind != "id":
                judge_ending(calls, tool, words, result, is_there=True)


async def _search(
    calls: Calls, tool: LocalTool, query: Parameter, arguments: Json, result: Result
) -> tuple[Json, Result]:
    """Returns the call that finds the most, since options show only on several rows."""
    word = str(query.value_in(arguments))
    nothing = await calls.call(tool, query.put(arguments, NEVER_WRITTEN))
    judge_ending(calls, tool, f"a `{query.name}` that matches nothing", nothing)
    keep_answer(calls, tool, f"a `{query.name}` that matches nothing", nothing)
    if MARKER.fullmatch(word) and nothing.worked:
        own = next((each.markers for each in calls.things.all if word in each.markers), set())
        finds = _shows(result, own, nothing)
        calls.promise(tool, f"`{query.name}` finds what was written", finds)
        if finds:
            shouted = await calls.call(tool, query.put(arguments, word.upper()))
            calls.promise(tool, f"`{query.name}` finds it in capitals too", _shows(shouted, own, nothing))
    best = (arguments, result)
    for broad in ("quince", "e", "a"):
        wider = await calls.call(tool, query.put(arguments, broad))
        if wider.worked and wider.rows:
            calls.things.learn(tool, wider)
        if wider.worked and len(wider.items) > len(best[1].items):
            best = (query.put(arguments, broad), wider)
        keep_answer(calls, tool, f"`{query.name}` as `{broad}`", wider)
    return best


def _shows(result: Result, own: set[str], nothing: Result) -> bool:
    """It has the thing's words, and is more than the answer for no match with the query said back."""
    alike = MARKER.sub("", result.steady.lower()) == MARKER.sub("", nothing.steady.lower())
    return result.worked and not alike and bool(own & markers_in(result.data))
