"""Makes things that are less usual: with an awkward name, with two items in a list, with each option."""

from collections.abc import Iterator
from dataclasses import replace

from mcpbr_action.checks.sweep.state.arguments import names_one
from mcpbr_action.checks.sweep.state.calls import Calls
from mcpbr_action.checks.sweep.state.creating import remember
from mcpbr_action.checks.sweep.state.parameters import Parameter
from mcpbr_action.checks.sweep.state.results import MARKER, markers_in
from mcpbr_action.checks.sweep.state.settings import create_with_settings
from mcpbr_action.checks.sweep.state.texts import has
from mcpbr_action.checks.sweep.state.things import Thing
from mcpbr_action.checks.sweep.state.tools import LocalTool
from mcpbr_action.checks.sweep.state.values import judge_ending, try_values
from mcpbr_action.checks.sweep.state.views import view_of
from mcpbr_action.util.json_data import Json, as_object

_NAMES = {
    "spaces and capitals": " Bed Plan",
    "letters from other scripts": "-crème-蚕豆",
    "dots and punctuation": "'s(v1.2)&co",
    "a folder": "/inner",
}
_MOST_LISTS = 2


async def create_oddities(calls: Calls, tool: LocalTool) -> None:
    if not (made := [each for each in calls.things.made_by(tool) if each.markers]):
        return
    # The first was made with plain words, and nothing has changed it.
    model = min(made, key=lambda each: min(each.markers))

    def usual() -> Json:
        return as_object(calls.renewed(model.arguments, model.markers))

    if not (await calls.call(tool, usual())).worked:
        return
    for parameter in [each for each in _filled(model) if each.kind != "id" and names_one(each)][:1]:
        for words, ending in _NAMES.items():
            if "/" not in ending or parameter.kind == "path":
                await _name(calls, tool, parameter, usual(), words, ending)
    lists = {_list_of(each).steps: each for each in _filled(model) if None in each.steps}
    for parameter in list(lists.values())[:_MOST_LISTS]:
        await _two_items(calls, model, parameter, usual())
    await create_with_settings(calls, tool, usual)
    await try_values(calls, tool, usual, [each for each in tool.parameters if not names_one(each)])


def _filled(model: Thing) -> Iterator[Parameter]:
    for each in model.tool.parameters:
        if not each.is_sql and markers_in(each.value_in(model.arguments or {})) & model.markers:
            yield each


async def _name(
    calls: Calls, tool: LocalTool, parameter: Parameter, usual: Json, words: str, ending: str
) -> None:
    name = MARKER.sub(lambda found: found[0] + ending, parameter.value_in(usual))
    if len(name) > parameter.longest:
        return
    arguments = parameter.put(usual, name)
    result = await calls.call(tool, arguments)
    words = f"{words} in `{parameter.name}`"
    judge_ending(calls, tool, words, result)
    if not result.worked or not (readers := calls.readers.get(tool)):
        return
    thing = remember(calls, tool, arguments, result.data)
    view = await view_of(calls, thing, readers)
    # A list may have no room for it on its first page.
    for reader in [each for each in readers if any(map(names_one, each.required)) and each.opens_one]:
        calls.always(reader, f"it shows a thing with {words}", view.shows(calls, reader, thing))
    if naming := [each for each in view.results if markers_in(name) & thing.markers & each.markers]:
        calls.promise(
            tool, f"a name is read back with {words}", any(has(each, ending[1:]) for each in naming)
        )


def _list_of(parameter: Parameter) -> Parameter:
    """The innermost list that it lies in."""
    last = max(index for index, step in enumerate(parameter.steps) if step is None)
    return replace(parameter, steps=parameter.steps[:last])


async def _two_items(calls: Calls, model: Thing, parameter: Parameter, usual: Json) -> None:
    tool, whole = model.tool, _list_of(parameter)
    first = whole.value_in(usual)[0]
    second = calls.renewed(first, markers_in(first) - markers_in(model.arguments))
    arguments = whole.put(usual, [first, second])
    result = await calls.call(tool, arguments)
    judge_ending(calls, tool, f"two items in `{whole.name}`", result)
    if result.worked and (readers := calls.readers.get(tool)):
        view = await view_of(calls, remember(calls, tool, arguments, result.data), readers)
        # A reader that was asked for the first item, or whose page is full, need not show the second.
        seen = [bool(markers_in(each) & view.markers) for each in (first, second)]
        if any(seen) and (all(seen) or parameter.steps[-1] is None):
            calls.promise(tool, f"it keeps both of two items in `{whole.name}`", all(seen))
