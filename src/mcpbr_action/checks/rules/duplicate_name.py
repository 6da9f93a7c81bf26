from mcpbr_action.checks.clients.hits import client_hits
from mcpbr_action.checks.rule import Hits, Observations, rule


@rule(
    "contract",
    "error",
    why="A call names its tool, so only one of the two can be reached, and model APIs refuse the request.",
    fix="Give each tool a name of its own.",
)
def check(seen: Observations) -> Hits:
    """Tools with the same name. Names that differ only in case or punctuation get a warning, and so do those
    that [a client](#clients) rewrites to the same."""
    yield from client_hits("duplicate-name", seen)
