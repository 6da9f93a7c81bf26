"""The order in which the tools are called."""

from mcpbr_action.checks.sweep.state.arguments import refers
from mcpbr_action.checks.sweep.state.calls import Calls
from mcpbr_action.checks.sweep.state.changing import delete, update
from mcpbr_action.checks.sweep.state.clashes import create_twice, move_onto
from mcpbr_action.checks.sweep.state.creating import create_some
from mcpbr_action.checks.sweep.state.oddities import create_oddities
from mcpbr_action.checks.sweep.state.passages import add_passage, replace_passages
from mcpbr_action.checks.sweep.state.reading import examine, query_of, read_at_the_start, survey
from mcpbr_action.checks.sweep.state.statements import run_statements, statement_of
from mcpbr_action.checks.sweep.state.texts import write_texts
from mcpbr_action.checks.sweep.state.tools import LocalTool, Role
from mcpbr_action.checks.sweep.state.unread import keep_written
from mcpbr_action.util.json_data import Json

Working = dict[LocalTool, tuple[Json, Json]]
"""Arguments that work, and those that find the most."""


async def survey_all(calls: Calls) -> Working:
    """The steps whose answers are kept. They are made at two starts."""
    for tool in _of(calls, "read"):
        if not tool.required:
            await read_at_the_start(calls, tool)
    for tool in _creators(calls):
        await create_some(calls, tool)
    # One that takes no words, such as `add`, may only compute.
    wordless = [tool for tool in _creators(calls) if not any(each.is_free for each in tool.parameters)]
    working: Working = {}
    # What a search finds can be given to the others.
    for tool in sorted(_of(calls, "read", "other") + wordless, key=lambda tool: not query_of(tool)):
        if statement := statement_of(tool):
            await run_statements(calls, tool, statement)
        if (found := await survey(calls, tool)) and tool not in wordless:
            working[tool] = found
    await keep_written(calls, _of(calls, "create", "other"))
    return working


async def follow(calls: Calls, working: Working) -> None:
    for tool, arguments in working.items():
        await examine(calls, tool, *arguments)
    for tool in _creators(calls):
        await write_texts(calls, tool)
        await add_passage(calls, tool)
        await create_twice(calls, tool)
    for tool in _of(calls, "update"):
        await replace_passages(calls, tool)
        await update(calls, tool)
        await move_onto(calls, tool)
    # One that names nothing may delete everything.
    for tool in sorted(_of(calls, "delete"), key=lambda tool: -len(tool.required)):
        await delete(calls, tool)
    # Last, since so many new things would push the others off the first page of a list.
    for tool in _creators(calls):
        await create_oddities(calls, tool)


def _of(calls: Calls, *roles: Role) -> list[LocalTool]:
    return [each for each in calls.tools if each.role in roles]


def _creators(calls: Calls) -> list[LocalTool]:
    """A project comes before its tasks, and a table before its rows."""
    return sorted(
        _of(calls, "create"),
        key=lambda tool: (sum(refers(tool, each) for each in tool.required), tool.verb != "create"),
    )
