import re

from mcpbr_action.checks.exchanges import exchanges, live, quote, quote_swept, swept_operations
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule
from mcpbr_action.record.behaviour import FAILING, in_words

_STOPS = re.compile(r"(?:shut_?down|exit|quit|restart|(?:stop|kill)_?server)(?:_?server)?$", re.IGNORECASE)


@rule(
    "contract",
    "error",
    live=True,
    why="The agent loses every tool of the server for the rest of its task.",
    fix="Catch the failure, and return it as a result with `isError: true`.",
)
def check(seen: Observations) -> Hits:
    """A request during which the server exits or drops the connection. It is a warning where only
    the sweep's made-up replies or arguments may be the cause, or the tool is meant to stop the server."""
    for tool, exchange in exchanges(seen):
        if exchange.outcome == "lost":
            message = f"During `{exchange.method}` the server {exchange.reply}."
            meant = _STOPS.search(tool or "")
            yield Hit(message, tool, quote(exchange), exchange.method, "warning" if meant else None)
    for name, each in swept_operations(live(seen).swept):
        for upset, call in each.upsets.items():
            if call.exchange.outcome == "lost":
                reply = in_words(upset)
                message = f"When the API answered with {reply}, the server {call.exchange.reply}."
                yield Hit(
                    message,
                    name,
                    quote_swept(call, reply),
                    "tools/call",
                    None if upset in FAILING else "warning",
                )
        for call in each.crashes:
            message = f"During `tools/call` the server {call.exchange.reply}."
            yield Hit(message, name, quote_swept(call), "tools/call", "warning")
