import re

from mcpbr_action.checks import schemas
from mcpbr_action.checks.definitions import definitions
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule
from mcpbr_action.model.tools import schema_fault
from mcpbr_action.util.json_data import compact_json

_LEGAL_KEY = re.compile(r"[A-Za-z0-9_.-]{1,64}")


@rule(
    "contract",
    "error",
    why="One tool that the model API refuses fails every request of an agent that has the server.",
    fix="Make the input schema a plain object with simply named properties, and move unions into a property.",
)
def check(seen: Observations) -> Hits:
    """A valid input schema that model APIs refuse: a union or no object at the top level, an odd
    parameter name, or (a warning, as only some refuse it) an array with no `items`."""
    for tool in definitions(seen):
        if isinstance(tool.raw.get("inputSchema"), dict) and (fault := schema_fault(tool.schema)):
            yield Hit(f"Model APIs refuse it: {fault}.", tool.name, compact_json(tool.schema))
        for name in tool.parameters:
            if not _LEGAL_KEY.fullmatch(name):
                message = f"The parameter name `{name}` must be 1 to 64 letters, digits, `_`, `-` or `.`."
                yield Hit(message, tool.name, ascii(name), name, fix="Rename the parameter.")
        for path, node in tool.nodes:
            if node.get("type") == "array" and not node.keys() & {"items", "prefixItems"}:
                message = f"The array at {schemas.place(path)} has no `items`, which some model APIs refuse."
                yield Hit(message, tool.name, compact_json(node), path, "warning", "Say what the items are.")
