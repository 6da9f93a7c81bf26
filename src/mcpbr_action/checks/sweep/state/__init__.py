"""Sweeps the tools that send no request, on one server whose state carries over from call to call."""

from contextlib import suppress

from mcpbr_action.checks.sweep.session import Session, Spent
from mcpbr_action.checks.sweep.state.answers import keep_agreed
from mcpbr_action.checks.sweep.state.calls import Broke, Calls, Shown
from mcpbr_action.checks.sweep.state.steps import follow, survey_all
from mcpbr_action.checks.sweep.state.tools import LocalTool
from mcpbr_action.util.json_data import Json

_MOST_STARTS = 3


async def sweep_state(
    session: Session, tools: list[LocalTool], given: dict[str, Json], names: set[str]
) -> dict[LocalTool, Shown]:
    """`given` has the arguments that the user chose, and `names` are those of all the server's tools."""

    async def start() -> Calls:
        # Earlier calls, which follow the reference's, must not decide what these find.
        await session.close()
        return Calls(session, tools, await session.folders(), given, names)

    shown: dict[LocalTool, Shown] = {}
    crashed: dict[LocalTool, Shown] = {}
    again: dict[LocalTool, Shown] = {}
    with suppress(Spent):
        for _ in range(_MOST_STARTS):
            calls = await start()
            shown = calls.shown
            try:
                await follow(calls, await survey_all(calls))
            except Broke as broke:
                tools = [each for each in tools if each is not broke.tool]
                # A hang may be no more than a large number at work.
                if broke.attempt.ending == "crash":
                    crashed[broke.tool] = Shown(unusual=[broke.attempt.exchange])
                continue
            if any(each.answers for each in shown.values()):
                calls = await start()
                again = calls.shown
                with suppress(Broke):
                    await survey_all(calls)
            break
    for tool, each in shown.items():
        keep_agreed(each, again.get(tool, Shown()))
    return shown | crashed
