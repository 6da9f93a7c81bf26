from mcpbr_action.checks.exchanges import calls, quote
from mcpbr_action.checks.outcomes import objects_quietly
from mcpbr_action.checks.rule import Hit, Hits, NotMeasured, Observations, rule

_HOW = {"missing": "is required and missing", "mistyped": "has the wrong type"}


@rule(
    "contract",
    "warning",
    live=True,
    why="The agent's mistake gives a plausible wrong answer instead of a correction.",
    fix="Check the arguments against `inputSchema`, and say which one is wrong.",
)
def check(seen: Observations) -> Hits:
    """A call that succeeds although a required argument is missing or one has the wrong type."""
    wrong = [call for call in calls(seen) if call.purpose in _HOW]
    if not wrong:
        raise NotMeasured("no working tool takes an argument that can be wrong")
    for call in wrong:
        if call.exchange.succeeded and not objects_quietly(call, calls(seen)):
            message = f"It succeeds although `{call.parameter}` {_HOW[call.purpose]}."
            yield Hit(message, call.tool, quote(call.exchange))
