from mcpbr_action.checks.exchanges import RATE_LIMIT, live, quote
from mcpbr_action.checks.rule import Hit, Hits, NotMeasured, Observations, rule
from mcpbr_action.record.run import Severity


@rule(
    "contract",
    "error",
    live=True,
    why="Only one client can use the server, and one that reconnects is locked out by its own old session.",
    fix="Make a new transport and a new server object for each session.",
)
def check(seen: Observations) -> Hits:
    """An HTTP server that refuses a second client, or stops answering the first when a second connects.
    For a remote server that is not on this machine, which may limit its clients on purpose, it is a warning.
    """
    if (both := live(seen).second_session) is None:
        raise NotMeasured("the server has no HTTP sessions")
    severity: Severity | None = "warning" if both.elsewhere else None
    if not both.second.succeeded:
        if not RATE_LIMIT.search(both.second.reply):
            message = "While one client is connected, a second cannot connect and list the tools."
            yield Hit(message, None, quote(both.second), severity=severity)
    elif both.first and not both.first.succeeded and not RATE_LIMIT.search(both.first.reply):
        message = "Once a second client has connected, the first can no longer list the tools."
        yield Hit(message, None, quote(both.first), severity=severity)
