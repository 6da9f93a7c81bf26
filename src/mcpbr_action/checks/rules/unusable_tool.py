import json
import re

from mcpbr_action.checks.error_wording import CIRCUMSTANCES
from mcpbr_action.checks.exchanges import calls, definition, quote
from mcpbr_action.checks.observations import Call
from mcpbr_action.checks.outcomes import said
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule
from mcpbr_action.util.json_data import as_object, mapping_at

_NO_SUCH_METHOD = -32601
_UNKNOWN = (
    r"(unknown|no such) tool\W*($|{0})|tool\W+({0}\W+)?(not found|does not exist)"
    r"|^method not found|^\W*not (yet )?implemented"
)
_DEMANDS = re.compile(
    r"[Mm]issing (?:\d )?(?:required )?(?:positional )?(?:argument|parameter)(?:: ['\"`]?| ['\"`])([a-z]\w*)"
    r"|'([a-z]\w*)' is a required property"
)


@rule(
    "contract",
    "error",
    live=True,
    why="The agent follows the definition and still cannot use the tool.",
    fix="Make the handler and the definition agree, and give the server what it needs in `env`.",
)
def check(seen: Observations) -> Hits:
    """A listed tool that the server does not know, that demands an undeclared argument, or that fails with
    nothing to get wrong. It is an error only where the server answers as it does for a name that is made up.
    """
    valid = [call for call in calls(seen) if call.purpose == "valid"]
    working = {call.tool for call in valid if not call.exchange.refused}
    for call in (call for call in valid if call.tool not in working):
        exchange, text = call.exchange, said(call.exchange)[:500]
        if exchange.result.get("resultType") == "input_required":
            continue
        schema = mapping_at(definition(seen, call.tool), "inputSchema")
        demanded = next((name for found in _DEMANDS.findall(text) for name in found if name), None)
        if twin := _made_up_twin(call, calls(seen)):
            yield Hit(
                "It is listed, but the server does not know it.", call.tool, quote(exchange, twin.exchange)
            )
        elif re.search(_UNKNOWN.format(re.escape(call.tool)), text, re.IGNORECASE):
            message = "It is listed, but the server seems not to know it."
            yield Hit(message, call.tool, quote(exchange), severity="warning")
        elif demanded and f'"{demanded}"' not in json.dumps(schema):
            message = f"It demands `{demanded}`, which its schema does not have."
            yield Hit(message, call.tool, quote(exchange), severity="warning")
        elif not mapping_at(schema, "properties") and not CIRCUMSTANCES.search(text):
            yield Hit("It takes no arguments, and fails.", call.tool, quote(exchange), severity="warning")
        else:
            message = "It refused the arguments that were made for it, so its results were not checked."
            fix = "Give it arguments under `checks.call`, or `examples` in its schema."
            yield Hit(message, call.tool, quote(exchange), severity="note", fix=fix)


def _made_up_twin(call: Call, made: list[Call]) -> Call | None:
    """The call to a tool that does not exist, if it got the same answer but for the name."""
    twin = next((each for each in made if each.purpose == "unknown" and each.exchange.refused), None)
    if twin is None or not _is_answered_like(call, twin):
        return None
    if as_object(call.exchange.body).get("code") == _NO_SUCH_METHOD:
        return twin
    # A server may give one answer to every failure, or to every call, as when it lacks a credential.
    others = (each for each in made if each.purpose == "valid" and not _is_answered_like(each, twin))
    return twin if twin.tool in said(twin.exchange) and any(others) else None


def _is_answered_like(call: Call, twin: Call) -> bool:
    expected = said(twin.exchange).replace(twin.tool, call.tool)
    return call.exchange.outcome == twin.exchange.outcome and said(call.exchange) == expected
