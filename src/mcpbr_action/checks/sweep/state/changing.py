"""Updates and deletes things, and sees what the reading tools then show."""

from itertools import islice

from mcpbr_action.checks.sweep.state.arguments import fresh, is_new, naming, selectors
from mcpbr_action.checks.sweep.state.calls import Calls
from mcpbr_action.checks.sweep.state.creating import READ_BACK, create
from mcpbr_action.checks.sweep.state.options import other_values
from mcpbr_action.checks.sweep.state.parameters import Parameter
from mcpbr_action.checks.sweep.state.results import markers_in
from mcpbr_action.checks.sweep.state.texts import awkward, judge_text
from mcpbr_action.checks.sweep.state.things import Thing
from mcpbr_action.checks.sweep.state.tools import LocalTool
from mcpbr_action.checks.sweep.state.unknown import try_unknown
from mcpbr_action.checks.sweep.state.values import try_values
from mcpbr_action.checks.sweep.state.views import View, view_of
from mcpbr_action.util.json_data import Json, compact_json

_SORTS_TRIED = 3
_MOST_OPTIONS = 6
_GONE = "what it deletes is gone"
_CHANGED = "what is read afterwards has changed"


async def update(calls: Calls, tool: LocalTool) -> None:
    if (found := await _first_change(calls, tool)) is None:
        return
    thing, arguments, before = found
    new = markers_in(arguments) - {each for known in calls.things.all for each in known.markers}
    thing.markers |= new
    if any(each.kind in ("path", "name") and is_new(tool, each) for each in tool.required):
        # It may have moved, and what follows needs to know where it is.
        calls.things.all.remove(thing)
    after = await before.again(calls)
    _judge_stale(calls, tool, thing, before, after)
    if new and thing.markers & before.markers:
        calls.promise(tool, READ_BACK, bool(new & after.markers))
    elif _only_names_things(tool) and await _is_steady(calls, after):
        calls.promise(tool, _CHANGED, after.steady != before.steady)
    if thing in calls.things.all:
        picked = {key: value for key, value in arguments.items() if key in _needed(tool)}
        settings = [each for each in tool.required if each.choices or each.type == "boolean"]
        settings += [each for each in tool.optional if each not in selectors(tool)]
        for parameter in settings[:_MOST_OPTIONS]:
            await _update_one(calls, tool, parameter, picked, thing, after)
        for parameter in [each for each in tool.parameters if each.kind == "text" and is_new(tool, each)][:1]:
            await _update_text(calls, tool, parameter, thing)
        await try_values(calls, tool, lambda: picked, settings)
    await try_unknown(calls, tool, arguments)


async def delete(calls: Calls, tool: LocalTool) -> None:
    if (found := await _first_change(calls, tool)) is None:
        return
    thing, arguments, before = found
    calls.things.all.remove(thing)
    after = await before.again(calls)
    gone = _lost(before, after)
    _judge_stale(calls, tool, thing, before, after)
    unchanged = after.steady == before.steady
    if thing.markers & before.markers:
        held = True if thing.markers & gone else False if unchanged or gone else None
        calls.promise(tool, _GONE, held)
        others = {
            each for other in calls.things.made_by(thing.tool) for each in other.markers
        } & before.markers
        if others and selectors(tool):
            calls.promise(tool, "it deletes nothing else of that sort", others <= after.markers)
    elif thing.arguments is None and await _is_steady(calls, after):
        calls.promise(tool, _GONE, not unchanged)
    await try_unknown(calls, tool, arguments)


def _lost(before: View, after: View) -> set[str]:
    """The markers that some reader no longer shows."""
    pairs = zip(before.results, after.results, strict=True)
    return {each for old, new in pairs for each in old.markers - new.markers}


def _judge_stale(calls: Calls, tool: LocalTool, thing: Thing, before: View, after: View) -> None:
    """An index or a cache may be left behind."""
    lost = _lost(before, after) & thing.markers
    lost = thing.markers if lost and tool.role == "delete" else lost
    for (reader, _), old, new in zip(before.reads, before.results, after.results, strict=True):
        # What was put in a bin may rightly still be opened.
        if lost & old.markers and not (reader.opens_one and tool.role == "delete"):
            calls.promise(reader, f"it stops showing what `{tool.label}` took away", not lost & new.markers)


async def _first_change(calls: Calls, tool: LocalTool) -> tuple[Thing, Json, View] | None:
    """It gets a thing of its own where one can be made, so that no other tool's change is in the way."""
    missed = False
    for sort in list(islice(calls.things.nearest(tool), _SORTS_TRIED)):
        thing = (await create(calls, sort.tool) if sort.markers else None) or sort
        view = await view_of(calls, thing)
        tries = list(naming(calls, tool, thing))[:1]
        if tool.role == "update":
            # Many refuse a call that changes nothing.
            extras = [each for each in tool.optional if each.kind in ("text", "name") and each.is_free]
            tries += [each.put(tries[0], calls.marker()) for each in extras[:1]]
        for parameter in [each for each in tool.optional if _is_dry_run(each)]:
            await _rehearse(calls, tool, parameter, tries[-1], view)
        if found := await calls.first_to_work(tool, iter(tries)):
            calls.things.put_last(thing)
            return thing, found[0], view
        missed |= bool(thing.markers & view.markers) and calls.lost_the_thing(tool)
    for words in [_GONE] if tool.role == "delete" else [READ_BACK, _CHANGED]:
        calls.promise(tool, words, False if missed else None)
    await calls.first_to_work(tool, iter(calls.plain_arguments(tool)))
    return None


async def _rehearse(calls: Calls, tool: LocalTool, parameter: Parameter, arguments: Json, view: View) -> None:
    if view.reads and await _is_steady(calls, view):
        result = await calls.call(tool, parameter.put(arguments, True))
        held = await _is_steady(calls, view) if result.worked else None
        calls.promise(tool, f"`{parameter.name}` changes nothing", held, result)


async def _update_one(
    calls: Calls, tool: LocalTool, parameter: Parameter, picked: Json, thing: Thing, view: View
) -> None:
    text = fresh(calls, tool, parameter) if parameter.kind in ("text", "name", "other") else None
    if _is_dry_run(parameter) or not await _is_steady(calls, view := await view.again(calls)):
        return
    had = None
    for value in [text] if text else other_values(parameter):
        if not (await calls.call(tool, parameter.put(picked, value))).worked:
            continue
        after = await view.again(calls)
        if text:
            _judge_stale(calls, tool, thing, view, after)
        if had := text in after.markers if text else after.steady != view.steady:
            # It may replace one marker with its own. The first that is tried speaks for the others.
            lost = len(thing.markers & view.markers - after.markers)
            promise = "it leaves alone what it is not given"
            if promise not in calls.shown[tool].promises or lost > bool(text):
                calls.promise(tool, promise, lost <= bool(text))
            await _unset(calls, tool, parameter, picked, value, after)
            break
    thing.markers |= {text} if text else set()
    calls.effect(tool, parameter.name, had if view.reads else None)


async def _unset(
    calls: Calls, tool: LocalTool, parameter: Parameter, picked: Json, value: object, view: View
) -> None:
    """Handlers tend to take `false`, 0 and an empty text for an argument that was left out."""
    nothing = 0 if parameter.is_number else "" if parameter.kind == "text" else False
    fits = parameter.allows(0) if parameter.is_number else parameter.kind == "text" or value is True
    if not fits or not value or parameter.choices or None in parameter.steps:
        return
    if (await calls.call(tool, parameter.put(picked, nothing))).worked:
        changed = (await view.again(calls)).steady != view.steady
        calls.promise(tool, f"`{parameter.name}` can be set to `{compact_json(nothing)}`", changed)
        await calls.call(tool, parameter.put(picked, value))


async def _update_text(calls: Calls, tool: LocalTool, parameter: Parameter, sort: Thing) -> None:
    thing = await create(calls, sort.tool) if sort.arguments else sort
    if thing and parameter.is_free and (made := awkward(calls, parameter)):
        view = await view_of(calls, thing)
        written = await calls.call(tool, parameter.put(next(naming(calls, tool, thing)), made[0]))
        if written.worked:
            judge_text(calls, tool, parameter, made, [written, *(await view.again(calls)).results])


async def _is_steady(calls: Calls, view: View) -> bool:
    return bool(view.reads) and (await view.again(calls)).steady == view.steady


def _only_names_things(tool: LocalTool) -> bool:
    return bool(tool.parameters) and all(each.kind in ("id", "name", "path") for each in tool.parameters)


def _needed(tool: LocalTool) -> set[str | None]:
    return {each.steps[0] for each in selectors(tool)}


def _is_dry_run(parameter: Parameter) -> bool:
    return parameter.type == "boolean" and parameter.words in (("dry", "run"), ("dryrun",), ("preview",))
