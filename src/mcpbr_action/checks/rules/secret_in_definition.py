from collections.abc import Iterator

from mcpbr_action.checks.catalog import passages
from mcpbr_action.checks.credentials import credentials
from mcpbr_action.checks.observations import Observations
from mcpbr_action.checks.rule import Hit, rule


@rule(
    "security",
    "error",
    owasp="MCP01:2025",
    why="Definitions go to every client, to the model's provider and into logs.",
    fix="Revoke the credential, and read its successor from the server's environment.",
)
def check(seen: Observations) -> Iterator[Hit]:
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
