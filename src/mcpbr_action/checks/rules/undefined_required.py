import re

from mcpbr_action.checks import schemas
from mcpbr_action.checks.definitions import definitions
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule
from mcpbr_action.util.json_data import compact_json, mapping_at
from mcpbr_action.util.json_schema import required_of

_OPENINGS = {"allOf", "anyOf", "oneOf", "$ref", "patternProperties", "if"}
_BRANCH = re.compile(r"/(?:(?:allOf|anyOf|oneOf)/\d+|if|then|else|not|dependentSchemas/[^/]+)$")


@rule(
    "contract",
    "error",
    why="The agent must send a value that it is told nothing about. Often a parameter was renamed.",
    fix="Add the parameter to `properties`, or take it out of `required`.",
)
def check(seen: Observations) -> Hits:
    """A name in `required` that is not among the `properties`. An error if no other name is allowed."""
    for tool in definitions(seen):
        for path, node in tool.nodes:
            if "required" not in node or node.keys() & _OPENINGS or _BRANCH.search(path):
                continue
            if path and "properties" not in node:
                continue
            for name in required_of(node):
                if name not in mapping_at(node, "properties"):
                    yield Hit(
                        f"`{name}` is required at {schemas.place(path)}, but is not defined.",
                        tool.name,
                        compact_json(
                            {"required": node["required"], "properties": [*mapping_at(node, "properties")]}
                        ),
                        f"{path}/{name}",
                        "error" if node.get("additionalProperties") is False else "warning",
                    )
