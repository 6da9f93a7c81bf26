from mcpbr_action.checks.exchanges import oddities
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule

_MESSAGES = {
    "wrong-id": "A reply does not carry the id of its request.",
    "envelope": "A message is not valid JSON-RPC 2.0.",
    "encoding": "A message is not valid UTF-8.",
    "second-reply": "The server answered a request twice, or answered a notification.",
}


@rule(
    "contract",
    "error",
    live=True,
    why="A client drops such a reply and waits for ever, or closes the connection.",
    fix=(
        "Answer each request once, with its own `id` and either `result` or `error`, and never answer"
        " a notification."
    ),
)
def check(seen: Observations) -> Hits:
    """A reply that is not JSON-RPC 2.0 in UTF-8, has the wrong id, or was not asked for."""
    for kind, message in _MESSAGES.items():
        if sent := oddities(seen, kind):
            yield Hit(message, None, sent, kind, "warning" if kind == "second-reply" else None)
