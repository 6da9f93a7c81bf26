from mcpbr_action.checks.clients.hits import client_hits
from mcpbr_action.checks.rule import Hits, Observations, rule


@rule(
    "contract",
    "error",
    why="One tool that a model API refuses fails every request of an agent that has the server. A client "
    "may drop the tool, or the whole server.",
    fix="Make the input schema a plain object with simply named properties, and move unions into a property.",
)
def check(seen: Observations) -> Hits:
    """An input schema that is valid, and that [a client or a model API](#clients) refuses. A union or no
    object at the top level is an error, and so is an odd parameter name. The rest are warnings until a change
    brings them, such as an array with no `items`, a property with no type or an empty string in an `enum`."""
    yield from client_hits("api-rejects-schema", seen)
