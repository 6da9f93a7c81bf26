import re

from mcpbr_action.checks.exchanges import definition, senders
from mcpbr_action.checks.rule import Hit, Hits, NotMeasured, Observations, rule
from mcpbr_action.checks.tool_effects import declared
from mcpbr_action.record.behaviour import Sent

_MUTATION = re.compile(r"\s*mutation\b")


@rule(
    "safety",
    "error",
    live=True,
    owasp="MCP02:2025",
    why="Clients run read-only tools without asking the user.",
    fix="Remove `readOnlyHint`, or move the write to another tool.",
)
def check(seen: Observations) -> Hits:
    """A tool that is declared read-only and sends `PUT`, `PATCH`, `DELETE` or a GraphQL mutation. Unless the
    address names what an argument does, it may be tidying up after itself, and that is a warning."""
    readers = [each for each in senders(seen) if declared(definition(seen, each[0]), "readOnlyHint")]
    if not readers:
        raise NotMeasured("no read-only tool sent a request")
    for name, tool in readers:
        for sent in filter(_writes, (*tool.least.requests, *tool.behaviour.requests)):
            what = "a GraphQL mutation" if sent.method == "POST" else f"`{sent.method}`"
            evidence = f"⇒ {sent.method} {sent.host}{sent.path}"
            message = f"It is declared read-only, and sends {what}."
            yield Hit(message, name, evidence, severity=None if "{" in sent.path else "warning")


def _writes(sent: Sent) -> bool:
    return sent.method in ("PUT", "PATCH", "DELETE") or bool(_MUTATION.match(sent.body.get("query", "")))
