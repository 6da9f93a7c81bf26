"""Sweeps the tools that send no request, on one server whose state carries over from call to call."""

from contextlib import suppress

from mcpbr_action.checks.sweep.session import Session, Spent
from mcpbr_action.checks.sweep.state.arguments import refers
from mcpbr_action.checks.sweep.state.calls import Broke, Calls, Shown
from mcpbr_action.checks.sweep.state.changing import delete, update
from mcpbr_action.checks.sweep.state.creating import create_some
from mcpbr_action.checks.sweep.state.reading import examine, read
from mcpbr_action.checks.sweep.state.texts import write_texts
from mcpbr_action.checks.sweep.state.tools import LocalTool, Role
from mcpbr_action.util.json_data import Json

_MOST_STARTS = 3


async def sweep_state(session: Session, tools: list[LocalTool], given: dict[str, Json]) -> dict[str, Shown]:
    """By tool. `given` has the arguments that the user chose."""
    crashed: dict[str, Shown] = {}
    with suppress(Spent):
        for _ in range(_MOST_STARTS):
            # Earlier calls, which follow the reference's, must not decide what these find.
            await session.close()
            calls = Calls(session, tools, await session.folders(), given)
            try:
                with suppress(Spent):
                    await _in_order(calls)
            except Broke as broke:
                tools = [each for each in tools if each.name != broke.tool]
                # A hang may be no more than a large number at work.
                if broke.attempt.ending == "crash":
                    crashed[broke.tool] = Shown(unusual=[broke.attempt.exchange])
            else:
                return calls.shown | crashed
    return crashed


async def _in_order(calls: Calls) -> None:
    def of(*roles: Role) -> list[LocalTool]:
        return [each for each in calls.tools if each.role in roles]

    for tool in of("read"):
        if not tool.required:
            await read(calls, tool)
    # A project comes before its tasks, and a table before its rows.
    creators = sorted(
        of("create"),
        key=lambda tool: (sum(refers(tool, each) for each in tool.required), tool.verb != "create"),
    )
    for tool in creators:
        await create_some(calls, tool)
    for tool in of("read", "other"):
        await examine(calls, tool)
    for tool in creators:
        await write_texts(calls, tool)
    for tool in of("update"):
        await update(calls, tool)
    # One that names nothing may delete everything.
    for tool in sorted(of("delete"), key=lambda tool: -len(tool.required)):
        await delete(calls, tool)
