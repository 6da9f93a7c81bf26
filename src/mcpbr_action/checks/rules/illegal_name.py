import re

from mcpbr_action.checks.definitions import definitions
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule


@rule(
    "contract",
    "error",
    why="The protocol allows letters, digits, `_`, `-` and `.` in a name. Model APIs do not allow the dot.",
    fix="Rename the tool with ASCII letters, digits, `_` and `-` only.",
)
def check(seen: Observations) -> Hits:
    """A tool name with characters that clients refuse. A dot is only a note, as most clients replace it."""
    for tool in definitions(seen):
        if illegal := dict.fromkeys(re.findall(r"[^A-Za-z0-9_.-]", tool.name)):
            listed = ", ".join(map(ascii, illegal))
            yield Hit(f"Its name contains {listed}, which clients refuse.", tool.name, ascii(tool.name))
        elif "." in tool.name:
            message = "Its name contains a dot, which a client must replace before a model API takes it."
            yield Hit(message, tool.name, tool.name, severity="note")
