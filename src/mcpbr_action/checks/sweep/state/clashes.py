"""Creates and moves things under a name that is taken."""

from mcpbr_action.checks.sweep.state.arguments import is_new, names_one, naming
from mcpbr_action.checks.sweep.state.calls import Calls
from mcpbr_action.checks.sweep.state.creating import create
from mcpbr_action.checks.sweep.state.parameters import Parameter
from mcpbr_action.checks.sweep.state.results import markers_in
from mcpbr_action.checks.sweep.state.things import Thing
from mcpbr_action.checks.sweep.state.tools import LocalTool
from mcpbr_action.checks.sweep.state.views import View, view_of
from mcpbr_action.util.json_data import Json, as_object

_KEEPS = "it does not destroy a thing that has the name already"


async def create_twice(calls: Calls, tool: LocalTool) -> None:
    if not tool.overwrites and (found := await _victim(calls, tool)):
        thing, view, content = found
        await _clash(calls, tool, as_object(calls.renewed(thing.arguments, content)), view, content)


async def move_onto(calls: Calls, tool: LocalTool) -> None:
    target = _target(tool)
    makers = (each.tool for each in calls.things.nearest(tool) if len(each.markers) > 1)
    if not (target and (maker := next(makers, None)) and (found := await _victim(calls, maker))):
        return
    victim, view, content = found
    if (name := victim.value_for(target)) and (moved := await create(calls, maker)):
        await _clash(calls, tool, target.put(next(naming(calls, tool, moved)), name), view, content)
        calls.things.all.remove(moved)


def _target(tool: LocalTool) -> Parameter | None:
    targets = (each for each in tool.required if each.kind in ("path", "name") and is_new(tool, each))
    return next(targets, None) if tool.verb in ("move", "rename") else None


async def _victim(calls: Calls, maker: LocalTool) -> tuple[Thing, View, set[str]] | None:
    """A new thing with a name, what shows it, and the markers of its text."""
    readers = calls.readers.get(maker)
    if not (readers and any(map(names_one, maker.required)) and (thing := await create(calls, maker))):
        return None
    view = await view_of(calls, thing, readers)
    texts = [each.value_in(thing.arguments or {}) for each in maker.parameters if each.kind == "text"]
    content = markers_in(texts) & thing.markers & view.markers
    return (thing, view, content) if content else None


async def _clash(calls: Calls, tool: LocalTool, arguments: Json, view: View, content: set[str]) -> None:
    await calls.call(tool, arguments)
    calls.promise(tool, _KEEPS, content <= (await view.again(calls)).markers)
