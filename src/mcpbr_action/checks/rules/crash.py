import re

from mcpbr_action.checks.exchanges import exchanges, live, quote, quote_swept
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule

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
    swept = live(seen).swept
    for name, each in swept.tools.items() if swept else ():
        for upset, call in each.upsets.items():
            if call.exchange.outcome == "lost":
                reply = upset.replace("empty", "an empty list")
                message = f"When the API answered with {reply}, the server {call.exchange.reply}."
                yield Hit(
                    message,
                    name,
                    quote_swept(call, reply),
                    "tools/call",
                    "warning" if upset in ("204", "empty") else None,
                )
        for call in each.crashes:
            message = f"During `tools/call` the server {call.exchange.reply}."
            yield Hit(message, name, quote_swept(call), "tools/call", "warning")
