from mcpbr_action.checks.exchanges import exchanges, quote
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule


@rule(
    "contract",
    "error",
    live=True,
    why="The agent loses every tool of the server for the rest of its task.",
    fix="Catch the failure, and return it as a result with `isError: true`.",
)
def check(seen: Observations) -> Hits:
    """A request during which the server exits or drops the connection."""
    for tool, exchange in exchanges(seen):
        if exchange.outcome == "lost":
            message = f"During `{exchange.method}` the server {exchange.reply}."
            yield Hit(message, tool, quote(exchange), exchange.method)
