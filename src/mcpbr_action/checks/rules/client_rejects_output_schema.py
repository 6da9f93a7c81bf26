from mcpbr_action.checks.clients.hits import OUTPUT_RULE, client_hits
from mcpbr_action.checks.rule import Hits, Observations, rule

# From this version on a result may be any value, and servers wrap it in an object for older clients.
_ANY_RESULT = "2026-07-28"


@rule(
    "contract",
    "warning",
    why="Clients on the first TypeScript SDK parse the tool list as a whole, so they lose every tool.",
    fix="Make the output schema an object whose properties are objects.",
)
def check(seen: Observations) -> Hits:
    """A valid output schema that [a client](#clients) refuses. It fails the change that brings it."""
    yield from (
        hit for hit in client_hits(OUTPUT_RULE, seen) if hit.subject or seen.protocol_version < _ANY_RESULT
    )
