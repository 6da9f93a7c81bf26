from mcpbr_action.checks.definitions import definitions
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule
from mcpbr_action.util.json_data import compact_json


@rule(
    "legibility",
    "warning",
    why="The agent chooses a tool by its description.",
    fix="Say in a sentence or two what the tool does, what it returns and when to use it.",
)
def check(seen: Observations) -> Hits:
    """A tool with no description."""
    for tool in definitions(seen):
        if not tool.description.strip():
            yield Hit(
                "It has no description.",
                tool.name,
                compact_json({"description": tool.raw.get("description")}),
            )
