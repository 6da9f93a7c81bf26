from mcpbr_action.checks.exchanges import live
from mcpbr_action.checks.rule import Hit, Hits, NotMeasured, Observations, rule


@rule(
    "contract",
    "warning",
    live=True,
    why=(
        "A 404 is what tells a client to start a new session. With another error it stays cut off after "
        "each restart or deployment."
    ),
    fix="Answer 404 to an `Mcp-Session-Id` that you do not know. Keep 400 for a request that has none.",
)
def check(seen: Observations) -> Hits:
    """An error other than 404 for a session that has ended, or that the server does not know."""
    http = live(seen).http
    if not (http and (http.ended_session or http.unknown_session)):
        raise NotMeasured("the server has no HTTP sessions")
    for which, status in (("it does not know", http.unknown_session), ("has ended", http.ended_session)):
        if status and status != 404 and not http.takes(status):
            evidence = f"→ ping, with an Mcp-Session-Id that {which}\n← HTTP {status}"
            yield Hit(f"The server answers {status}, not 404, for a session that {which}.", None, evidence)
            return
