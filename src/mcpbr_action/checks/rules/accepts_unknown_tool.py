from mcpbr_action.checks.exchanges import calls, quote
from mcpbr_action.checks.observations import Call
from mcpbr_action.checks.outcomes import said, seems_failed
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule


@rule(
    "contract",
    "error",
    live=True,
    why="An agent that mistypes a name believes that the work was done.",
    fix="Answer an unknown name with JSON-RPC error -32602.",
)
def check(seen: Observations) -> Hits:
    """A call to a tool that does not exist, answered as a success. If its text tells of a failure, that is
    a warning."""
    for call in calls(seen):
        if call.purpose == "unknown" and call.exchange.succeeded:
            message = "A call to a tool that does not exist succeeds."
            yield Hit(message, evidence=quote(call.exchange), severity="warning" if _objects(call) else None)


def _objects(call: Call) -> bool:
    return seems_failed(call.exchange) or "unknown tool" in said(call.exchange).lower()
