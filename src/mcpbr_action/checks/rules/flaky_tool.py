from mcpbr_action.checks.exchanges import RATE_LIMIT, calls, definition, live, quote, successes
from mcpbr_action.checks.outcomes import seems_failed
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule
from mcpbr_action.checks.tool_effects import declared


@rule(
    "contract",
    "warning",
    live=True,
    why="The agent cannot tell a passing fault from a wrong call.",
    fix="Find the state or the race behind it, and retry passing faults inside the server.",
)
def check(seen: Observations) -> Hits:
    """A read-only call that succeeds, and fails when it is made again. A stated rate limit does not count."""
    working = successes(seen)
    failures = [(call.tool, call.exchange) for call in calls(seen) if call.purpose == "repeat"]
    failures += [(load.tool, load.failure) for load in live(seen).loads if load.failure]
    for tool, exchange in failures:
        if (
            seems_failed(exchange)
            and tool in working
            and declared(definition(seen, tool), "readOnlyHint")
            and not RATE_LIMIT.search(exchange.reply)
        ):
            yield Hit(
                "The same call succeeded and then failed.", tool, quote(working[tool][0].exchange, exchange)
            )
