import re
from collections.abc import Iterator

from mcpbr_action.checks.evidence import calls, quote, said
from mcpbr_action.checks.rule import Hit, NotMeasured, rule
from mcpbr_action.checks.words import split, word_set
from mcpbr_action.core.observations import Observations

_EMPTY_WORDS = word_set(
    "a an the error errors err failed failure fail internal server unknown unexpected something went wrong "
    "occurred has oops bad invalid request input params parameters arguments exception executing tool call "
    "operation mcp please try again later sorry nope no none null undefined e code 1 400 500 32602 32603"
)
_RAW = re.compile(
    r"\[object Object\]|Cannot read propert|is not a function|object has no attribute|not subscriptable"
    r"|is not iterable|(list|string|tuple) index out of range"
    r"|nil pointer dereference|NullPointerException|unsupported operand type|^(KeyError: )?'\w+'$"
)


@rule(
    "contract",
    "warning",
    live=True,
    why="The agent can only guess, and repeats the call.",
    fix="Name the argument, what is wrong with it, and what would be accepted.",
)
def check(seen: Observations) -> Iterator[Hit]:
    """An error that does not say what was wrong."""
    refusals = [call for call in calls(seen) if call.exchange.refused and call.purpose != "unknown"]
    if not refusals:
        raise NotMeasured("no call was refused")
    for call in refusals:
        exchange = call.exchange
        if exchange.body is None or exchange.result.get("resultType") == "input_required":
            continue
        text = said(exchange).removeprefix(f"Error executing tool {call.tool}").removeprefix(": ")
        details = exchange.result.get("structuredContent") or (
            isinstance(exchange.body, dict) and exchange.body.get("data")
        )
        if _RAW.search(text):
            yield Hit("Its error is an exception's own text.", call.tool, quote(exchange))
        elif not details and set(split(text)) <= _EMPTY_WORDS - set(split(call.parameter)):
            yield Hit("Its error does not say what was wrong.", call.tool, quote(exchange))
