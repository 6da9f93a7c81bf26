import re

from mcpbr_action.checks.error_wording import RAW_EXCEPTION
from mcpbr_action.checks.exchanges import calls, definition, quote
from mcpbr_action.checks.observations import Call
from mcpbr_action.checks.outcomes import said
from mcpbr_action.checks.rule import Hit, Hits, NotMeasured, Observations, rule
from mcpbr_action.checks.words import meaning, split, word_set
from mcpbr_action.util.json_data import Json, mapping_at, text_at

_EMPTY_WORDS = word_set(
    "a an the error errors err failed failure fail internal server unknown unexpected something went wrong "
    "occurred has oops bad invalid request input params parameters arguments exception executing tool call "
    "operation mcp please try again later sorry nope no none null undefined e code that this it did does do "
    "not work didn t could couldn cannot can be is was were we i you your there problem issue unable to of "
    "in "
    "with while during process processing processed complete completed handle perform unsuccessful rejected "
    "validation argument parameter value data contact support administrator see check logs for details "
    "status message success ok false true happened whoops and or at time right now"
)
_ADVICE = word_set(
    "required require requires missing must expected expects needs need provide supply give pass specify "
    "type string text number integer numeric array list object empty"
)
_SHORT_WORDS = 15
_CODE = re.compile(r"\b(?:(?:E|ERR|ERROR)[_-]?)?(?:0x[0-9A-Fa-f]+|\d+)\b")
_UNKNOWN_TO_THE_DATABASE = re.compile(r"(?:no such (?:column|table): |(?:column|relation) \")(\w+)")


@rule(
    "contract",
    "warning",
    live=True,
    why="The agent can only guess, and repeats the call.",
    fix="Name the argument, what is wrong with it, and what would be accepted.",
)
def check(seen: Observations) -> Hits:
    """An error that does not say what was wrong: only a code, stock phrases or an exception's own text, or
    nothing about the argument that was left out or mistyped."""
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
        if _is_raw(text, call):
            yield Hit("Its error is an exception's own text.", call.tool, quote(exchange))
        elif not details and _says_nothing(text, call, definition(seen, call.tool)):
            yield Hit("Its error does not say what was wrong.", call.tool, quote(exchange))


def _is_raw(text: str, call: Call) -> bool:
    # A database's words do help with SQL that the agent wrote itself.
    unknown = _UNKNOWN_TO_THE_DATABASE.search(text)
    foreign = unknown and unknown[1] not in str(call.exchange.params)
    bare_key = re.fullmatch(r"'\w+'", text)
    return bool(foreign or bare_key or "[object Object]" in text or RAW_EXCEPTION.search(text))


def _says_nothing(text: str, call: Call, tool: Json) -> bool:
    words = split(_CODE.sub("", text))
    if {*split(call.parameter)} & {*words}:
        return False
    if _EMPTY_WORDS.issuperset(words):
        return True
    if call.purpose not in ("missing", "mistyped") or len(words) > _SHORT_WORDS or not text.isascii():
        return False
    # Here the cause is known, so whatever its words, the error has to touch on it.
    parameter = mapping_at(mapping_at(mapping_at(tool, "inputSchema"), "properties"), call.parameter)
    about = {*meaning(f"{call.parameter} {text_at(parameter, 'description')}")} - _EMPTY_WORDS
    return _ADVICE.isdisjoint(words) and about.isdisjoint(meaning(text))
