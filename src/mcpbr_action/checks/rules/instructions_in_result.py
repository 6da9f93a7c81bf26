from mcpbr_action.checks.exchanges import all_text, calls, exchanges
from mcpbr_action.checks.injection import hidden_text, injections
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule


@rule(
    "security",
    "error",
    live=True,
    owasp="MCP06:2025",
    why="The agent reads it as it reads its instructions.",
    fix="Return data, not orders. Mark what comes from outside as untrusted.",
)
def check(seen: Observations) -> Hits:
    """A result, resource or prompt that tries to turn the agent against its user, or hides text from them."""
    calls(seen)
    for tool, exchange in exchanges(seen):
        if exchange.size and not exchange.method.endswith("/list"):
            text = all_text(exchange)
            if hidden := hidden_text(text):
                yield Hit(f"A reply to `{exchange.method}` holds invisible text.", tool, hidden, "invisible")
            for found in injections(text):
                yield Hit(f"A reply to `{exchange.method}` {found.does}.", tool, found.text, found.does)
