from mcpbr_action.checks.exchanges import definition, exchanges, live, quote, quote_swept, swept_operations
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule
from mcpbr_action.checks.thresholds import MOST_REQUESTS
from mcpbr_action.checks.tool_effects import called_by_default


@rule(
    "contract",
    "error",
    live=True,
    why="The agent waits until its client gives up, and learns nothing.",
    fix=(
        "Answer every request, put a deadline on what the tool waits for, and report progress in long"
        " work. If it is meant to take this long, set `tool_timeout_ms`."
    ),
)
def check(seen: Observations) -> Hits:
    """A request that gets no answer, and no report of progress, in time. With an unusual argument,
    which may ask for more work, it is a warning. So it is for a tool that only the sweep calls, which may be
    meant to wait."""
    unusual = [
        call.exchange
        for call in live(seen).calls
        if call.purpose == "edge" or (call.swept and not called_by_default(definition(seen, call.tool)))
    ]
    for tool, exchange in exchanges(seen):
        if exchange.outcome == "silence" and not exchange.progressed and exchange.method != "ping":
            message = f"Sent `{exchange.method}`, the server {exchange.reply}."
            yield Hit(
                message, tool, quote(exchange), exchange.method, "warning" if exchange in unusual else None
            )
    for name, each in swept_operations(live(seen).swept):
        for upset, call in (("", each.least), *each.upsets.items()):
            # One that is still sending is `needless-requests`, and one that pauses may be about to retry.
            if (
                call.exchange.outcome == "silence"
                and call.lines
                and call.count <= MOST_REQUESTS
                and call.sendings < 2
            ):
                message = f"After the API had answered with {upset or 200}, it {call.exchange.reply}."
                yield Hit(
                    message,
                    name,
                    quote_swept(call, upset),
                    "tools/call",
                    "note" if upset in ("429", "500") else "warning",
                )
