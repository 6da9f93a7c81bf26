from mcpbr_action.checks.exchanges import live
from mcpbr_action.checks.rule import Hit, Hits, NotMeasured, Observations, rule


@rule(
    "security",
    "note",
    live=True,
    owasp="MCP07:2025",
    why="While it runs on someone's machine, a web page that they open can call its tools by DNS rebinding.",
    fix="Answer 403 to an `Origin` that is not on your list. A request with no `Origin` is fine.",
)
def check(seen: Observations) -> Hits:
    """A server on loopback that asks for no credentials, and takes any `Origin` and any `Host`."""
    http = live(seen).http
    if not (http and http.other_host and http.other_origin):
        raise NotMeasured("the server is not an HTTP server on loopback")
    unguarded = http.without_credentials is None or http.open_to_all
    if unguarded and http.takes(http.other_host) and http.takes(http.other_origin):
        evidence = f"→ another Origin\n← HTTP {http.other_origin}\n→ another Host\n← HTTP {http.other_host}"
        yield Hit("The server takes requests from any web page.", None, evidence)
