"""What the reading tools show of one thing."""

from dataclasses import dataclass

from mcpbr_action.checks.sweep.state.arguments import naming
from mcpbr_action.checks.sweep.state.calls import Calls
from mcpbr_action.checks.sweep.state.results import Result, markers_in
from mcpbr_action.checks.sweep.state.things import Thing
from mcpbr_action.checks.sweep.state.tools import LocalTool
from mcpbr_action.util.json_data import Json

_MOST_READERS = 12
_FULL_PAGE = 5


@dataclass
class View:
    reads: list[tuple[LocalTool, Json]]
    results: list[Result]

    @property
    def markers(self) -> set[str]:
        return {found for each in self.results for found in each.markers}

    @property
    def steady(self) -> list[str]:
        return [each.steady for each in self.results]

    def shows(self, calls: Calls, reader: LocalTool, thing: Thing) -> bool | None:
        """None if it declined, may have had no room for it, or may only have said back what it was asked."""
        own = [result for (tool, _), result in zip(self.reads, self.results, strict=True) if tool is reader]
        if not own:
            return False if calls.lost_the_thing(reader) else None
        if any(thing.markers & each.markers for each in own):
            return True
        is_full = not (reader.opens_one and reader.required) and len(own[0].items) >= _FULL_PAGE
        return None if is_full or thing.markers & markers_in(own[0].data) else False

    async def again(self, calls: Calls) -> "View":
        return View(self.reads, [await calls.call(tool, arguments) for tool, arguments in self.reads])


def readers_of(calls: Calls, thing: Thing) -> list[LocalTool]:
    readers = [tool for tool in calls.tools if tool.role == "read"]
    # Those that take no argument come first, since one may give the id that the others need.
    readers.sort(key=lambda tool: (-len(tool.nouns & thing.tool.nouns), bool(tool.required)))
    return readers[:_MOST_READERS]


async def view_of(calls: Calls, thing: Thing, readers: list[LocalTool] | None = None) -> View:
    view = View([], [])
    for tool in readers_of(calls, thing) if readers is None else readers:
        if found := await calls.first_to_work(tool, naming(calls, tool, thing)):
            view.reads.append((tool, found[0]))
            view.results.append(found[1])
            calls.things.learn(tool, found[1])
    return view
