from mcpbr_action.checks.credentials import credentials
from mcpbr_action.checks.definitions import passages
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule


@rule(
    "security",
    "error",
    owasp="MCP01:2025",
    why="Definitions go to every client, to the model's provider and into logs.",
    fix="Revoke the credential, and read its successor from the server's environment.",
)
def check(seen: Observations) -> Hits:
    """A key, token or password in a definition or in the server's `instructions`. Placeholders do not
    count."""
    for passage in passages(seen):
        for found in credentials(passage.text):
            yield Hit(
                f"{passage.owner} holds {found.kind}.",
                passage.tool,
                found.masked,
                f"{passage.owner} {found.kind}",
            )
