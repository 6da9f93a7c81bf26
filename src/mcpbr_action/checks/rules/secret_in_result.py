from mcpbr_action.checks.credentials import UNTYPED, credentials
from mcpbr_action.checks.exchanges import all_text, calls, quote, replies
from mcpbr_action.checks.observations import Call
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule


@rule(
    "security",
    "error",
    live=True,
    owasp="MCP01:2025",
    why="Results go to the model's provider and into transcripts.",
    fix="Leave credentials out of results and errors, and revoke this one if it is real.",
)
def check(seen: Observations) -> Hits:
    """A key, token or password in a result or an error, or a secret from the server's own configuration."""
    generators = _generators(calls(seen))
    for tool, exchange in replies(seen):
        if not exchange.size or exchange.method.endswith("/list"):
            continue
        text = all_text(exchange)
        for found in credentials(text):
            if found.kind != UNTYPED or tool not in generators:
                message = f"A reply to `{exchange.method}` holds {found.kind}."
                yield Hit(message, tool, found.masked, found.kind)
        if exchange.held_secret:
            message = f"A reply to `{exchange.method}` holds a secret that the server was started with."
            yield Hit(message, tool, quote(exchange), "configured", "warning")


def _generators(made: list[Call]) -> set[str]:
    """The tools that make up a new password for each identical call, and so give away no stored one."""
    given: dict[str, list[set[str]]] = {}
    for call in made:
        if call.purpose in ("valid", "repeat") and call.exchange.succeeded:
            secrets = {found.secret for found in credentials(all_text(call.exchange))}
            given.setdefault(call.tool, []).append(secrets)
    return {tool for tool, each in given.items() if each[1:] and all(each) and not set.intersection(*each)}
