from mcpbr_action.checks.clients.hits import client_hits
from mcpbr_action.checks.definitions import definitions
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule

MANY = 30
TOO_MANY = 50


@rule(
    "legibility",
    "warning",
    why="Agents choose worse among many tools, and they usually have other servers' too.",
    fix="Merge tools that differ in one argument, or offer groups of tools that users turn on.",
)
def check(seen: Observations) -> Hits:
    """More than 50 tools. More than 30 is a note. Passing the limit of [a client](#clients) is told apart."""
    count = len(definitions(seen))
    if count > MANY:
        message = f"The server lists {count:,} tools, which is many for an agent to choose among."
        yield Hit(message, evidence=f"{count:,} tools", severity="warning" if count > TOO_MANY else "note")
    yield from client_hits("too-many-tools", seen)
