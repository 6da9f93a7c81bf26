from mcpbr_action.checks.exchanges import live
from mcpbr_action.checks.rule import Hit, Hits, NotMeasured, Observations, rule
from mcpbr_action.record.run import Severity


@rule(
    "contract",
    "warning",
    live=True,
    why="HTTP and MCP both require the hint. Without it a client cannot begin to sign in, and just fails.",
    fix=(
        'Send `WWW-Authenticate: Bearer` with every 401. With OAuth, add `resource_metadata="…"`, '
        "the address of your protected resource metadata."
    ),
)
def check(seen: Observations) -> Hits:
    """A 401 with no `WWW-Authenticate`, for a request with no credentials. It is an error
    in the change that brings it, and only a note if the OAuth metadata is where newer clients look.
    """
    if (sign_in := live(seen).sign_in) is None:
        raise NotMeasured("the server asked for no credentials")
    if not sign_in.challenge.strip():
        evidence = "→ a request with no credentials\n← HTTP 401, with no WWW-Authenticate"
        severity: Severity | None = "note" if sign_in.metadata else None
        yield Hit("The server's 401 does not say how to sign in.", None, evidence, severity=severity)
