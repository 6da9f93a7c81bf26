from collections.abc import Iterator

from mcpbr_action.checks.catalog import definitions
from mcpbr_action.checks.observations import Observations
from mcpbr_action.checks.rule import Hit, rule
from mcpbr_action.util.json_data import compact_json


@rule(
    "legibility",
    "warning",
    why="The agent chooses a tool by its description.",
    fix="Say in a sentence or two what the tool does, what it returns and when to use it.",
)
def check(seen: Observations) -> Iterator[Hit]:
    """A tool with no description."""
    for tool in definitions(seen):
        if not tool.description.strip():
            yield Hit(
                "It has no description.",
                tool.name,
                compact_json({"description": tool.raw.get("description")}),
            )
