import re

from mcpbr_action.checks.definitions import definitions
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule
from mcpbr_action.util.json_data import text_at

_CHOICES = re.compile(r"\b(?:must be one of|one of:|(?:valid|allowed) values(?: are|:))", re.IGNORECASE)


@rule(
    "legibility",
    "note",
    why="Clients validate and constrain only what the schema says.",
    fix="List the values in `enum`.",
)
def check(seen: Observations) -> Hits:
    """A string parameter whose allowed values are only in its description."""
    for tool in definitions(seen):
        for name, node in tool.parameters.items():
            text = text_at(node, "description")
            if (
                node.get("type") == "string"
                and not node.keys() & {"enum", "pattern"}
                and _CHOICES.search(text)
            ):
                yield Hit(
                    f"The values of `{name}` are listed in prose, not in an `enum`.", tool.name, text, name
                )
