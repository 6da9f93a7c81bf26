"""Gives a tool that runs SQL or a command line some ordinary ones, whose output is known."""

from mcpbr_action.checks.outcomes import said
from mcpbr_action.checks.sweep.state.answers import keep_answer
from mcpbr_action.checks.sweep.state.calls import Calls
from mcpbr_action.checks.sweep.state.parameters import Parameter
from mcpbr_action.checks.sweep.state.refusals import unless_declined
from mcpbr_action.checks.sweep.state.results import Result
from mcpbr_action.checks.sweep.state.texts import LETTERS
from mcpbr_action.checks.sweep.state.tools import LocalTool
from mcpbr_action.checks.tool_effects import declared
from mcpbr_action.util.json_data import compact_json

# Each has a part of its output. The first shows whether the tool runs such things at all.
_QUERIES = {
    "a plain query": ("SELECT 4000 + 217 AS total", "4217"),
    "a query with a text in it": ("SELECT UPPER('broad bean') AS crop", "BROAD BEAN"),
    "a text that looks like SQL": ("SELECT UPPER('drop it; -- or update') AS job", "DROP IT; -- OR UPDATE"),
    "a column that is named like a keyword": ("SELECT 4000 + 217 AS created_at", "4217"),
    "letters from other scripts": (f"SELECT '{LETTERS}' AS crop", "蚕豆"),
    "small letters, line breaks and a semicolon": ("\nselect\n  4000 + 217 as total;", "4217"),
    "a comment before the query": ("-- the sum\nSELECT 4000 + 217 AS total", "4217"),
    "a `WITH` query": ("WITH beds AS (SELECT 4000 AS n) SELECT n + 217 AS total FROM beds", "4217"),
    "NULL and 0 in a row": ("SELECT NULL AS a, 0 AS b, 4000 + 217 AS total", "4217"),
    "a large number": ("SELECT 9007199254740992 + 1 AS total", "9007199254740993"),
    "a query of two rows": ("SELECT 1 AS n UNION ALL SELECT 4000 + 217", "4217"),
    "a query of no rows": ("SELECT n FROM (SELECT 1 AS n) AS beds WHERE n = 2", ""),
}
_COMMANDS = {
    "a plain command": ("echo broad   bean", "broad bean"),
    "quotes in a command": ("echo 'broad  '\"bean\"", "broad  bean"),
    "letters from other scripts": ("echo 蚕   豆", "蚕 豆"),
    "a pipe": ("echo bean | tr a-z A-Z", "BEAN"),
    "a command of two lines": ("echo first\necho broad   bean", "broad bean"),
    "a command that prints nothing": ("echo -n", ""),
}
_TABLE = "quince_rows"


def statement_of(tool: LocalTool) -> Parameter | None:
    commands = (each for each in tool.required if tool.runs and each.words[-1:] in (("command",), ("cmd",)))
    found = [*(each for each in tool.required if each.is_sql), *commands]
    return next((each for each in found if each.type == "string" and not each.choices), None)


async def run_statements(calls: Calls, tool: LocalTool, parameter: Parameter) -> None:
    usual = calls.plain_arguments(tool)[0]

    async def run(text: str) -> Result:
        return await calls.call(tool, parameter.put(usual, text))

    for number, (words, (text, output)) in enumerate((_QUERIES if parameter.is_sql else _COMMANDS).items()):
        result = await run(text)
        held = result.worked and _prints(result, output)
        calls.promise(tool, f"it gives the right output for {words}", held or unless_declined(result))
        keep_answer(calls, tool, words, result)
        if not (held or number):
            return
    if not parameter.is_sql:
        failing = await run("ls no-such-bed")
        keep_answer(calls, tool, "a command that fails", failing)
        told = "No such file" in said(failing.exchange)
        calls.promise(tool, "it shows the error output of a command", told or unless_declined(failing))
        return
    wrong = await run("SELECT n FROM no_such_beds")
    keep_answer(calls, tool, "a query that fails", wrong)
    calls.promise(tool, "a query that fails is an error", not wrong.worked)
    word = calls.marker()
    await run(f"CREATE TABLE {_TABLE} (body TEXT)")
    inserted = await run(f"INSERT INTO {_TABLE} (body) VALUES ('{word}')")
    wrote = word in (await run(f"SELECT body FROM {_TABLE}")).markers
    if tool.verb == "read" or declared(tool.definition, "readOnlyHint"):
        calls.promise(tool, "it does not write to the database", not wrote)
    elif inserted.worked:
        calls.promise(tool, "what it inserts can be selected", wrote)


def _prints(result: Result, output: str) -> bool:
    shown = [result.data, result.exchange.result.get("structuredContent")]
    return output in compact_json(shown)
