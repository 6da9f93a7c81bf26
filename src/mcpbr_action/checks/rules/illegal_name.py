from mcpbr_action.checks.clients.hits import client_hits
from mcpbr_action.checks.rule import Hits, Observations, rule


@rule(
    "contract",
    "error",
    why="The protocol allows letters, digits, `_`, `-` and `.` in a name. Most model APIs refuse the dot.",
    fix="Rename the tool with ASCII letters, digits, `_` and `-` only.",
)
def check(seen: Observations) -> Hits:
    """A tool name with characters that the protocol forbids. A dot is only a note, as clients replace it."""
    yield from client_hits("illegal-name", seen)
