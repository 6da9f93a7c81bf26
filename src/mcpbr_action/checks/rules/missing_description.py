from mcpbr_action.checks.clients.hits import client_hits
from mcpbr_action.checks.rule import Hits, Observations, rule


@rule(
    "legibility",
    "warning",
    why="The agent chooses a tool by its description.",
    fix="Say in a sentence or two what the tool does, what it returns and when to use it.",
)
def check(seen: Observations) -> Hits:
    """A tool with no description."""
    yield from client_hits("missing-description", seen)
