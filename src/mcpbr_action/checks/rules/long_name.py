from mcpbr_action.checks.definitions import definitions
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule
from mcpbr_action.model.tools import LONGEST_NAME
from mcpbr_action.util.json_data import text_at

# Users choose the prefix, and shorten a long one.
_LONGEST_PREFIX = 12


@rule(
    "contract",
    "error",
    why=f"Clients send a tool as `mcp__SERVER__TOOL`, and model APIs refuse names over "
    f"{LONGEST_NAME} characters.",
    fix="Shorten the name. It need not repeat the server's.",
)
def check(seen: Observations) -> Hits:
    """A tool name that is too long once a client has put the server's name before it."""
    own = text_at(seen.server_info, "name")[:_LONGEST_PREFIX]
    prefix = f"mcp__{max(seen.server_name, own, key=len)}__"
    for tool in definitions(seen):
        if (length := len(prefix + tool.name)) > LONGEST_NAME:
            message = (
                f"Its name has {length} characters with the prefix `{prefix}`; the limit is {LONGEST_NAME}."
            )
            yield Hit(message, tool.name, prefix + tool.name)
