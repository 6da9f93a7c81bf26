from mcpbr_action.checks.clients.hits import client_hits
from mcpbr_action.checks.rule import Hits, Observations, rule


@rule(
    "contract",
    "error",
    why="Clients put the server's name before a tool's. Past their limit they cut it or drop the tool, and "
    "model APIs refuse the request.",
    fix="Shorten the name. It need not repeat the server's.",
)
def check(seen: Observations) -> Hits:
    """A tool name that is too long for [a client](#clients), with the server's name before it. Up to 128
    characters it is a warning until a change brings it."""
    yield from client_hits("long-name", seen)
