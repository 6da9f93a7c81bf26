from mcpbr_action.checks.clients.hits import client_hits
from mcpbr_action.checks.rule import Hits, Observations, rule


@rule(
    "legibility",
    "warning",
    why="The model is shown less than the server says, and nobody is told.",
    fix="Keep the schema small and plain, and say what matters in the descriptions.",
)
def check(seen: Observations) -> Hits:
    """An input schema of which [a client](#clients) drops a part, as Codex drops the parameters' descriptions
    from a large one. Defaults and bounds that no description repeats make one note."""
    yield from client_hits("client-alters-schema", seen)
