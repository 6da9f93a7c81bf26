from mcpbr_action.checks.clients.hits import NULL_RULE, client_hits
from mcpbr_action.checks.rule import Hits, Observations, rule


@rule(
    "contract",
    "warning",
    live=True,
    why="Clients on the first TypeScript SDK parse the tool list as a whole, so they lose every tool.",
    fix="Leave out a field that has no value.",
)
def check(seen: Observations) -> Hits:
    """A tool whose `description`, `title`, `outputSchema`, `annotations` or hint is sent as `null`. It fails
    the change that brings it. A saved list is not judged, since SDKs add such nulls when they save one."""
    yield from client_hits(NULL_RULE, seen)
