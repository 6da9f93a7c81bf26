from mcpbr_action.checks.exchanges import calls, quote
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule


@rule(
    "contract",
    "error",
    live=True,
    why="An agent that mistypes a name believes that the work was done.",
    fix="Answer an unknown name with JSON-RPC error -32602.",
)
def check(seen: Observations) -> Hits:
    """A call to a tool that does not exist, answered as a success."""
    for call in calls(seen):
        if call.purpose == "unknown" and call.exchange.succeeded:
            yield Hit("A call to a tool that does not exist succeeds.", evidence=quote(call.exchange))
