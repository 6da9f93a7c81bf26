from mcpbr_action.checks import schemas
from mcpbr_action.checks.definitions import definitions
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule
from mcpbr_action.util.json_data import Json, compact_json, text_at
from mcpbr_action.util.json_schema import resolve


@rule(
    "contract",
    "error",
    why="The agent cannot see what the value should be, and validators fail on the schema.",
    fix="Put the definition into the schema's own `$defs`, or write it in place.",
)
def check(seen: Observations) -> Hits:
    """A `$ref` that points to nothing, to itself, or outside the schema, where clients do not follow it."""
    for tool in definitions(seen):
        for key, schema in tool.schemas():
            nodes = [node for _, node in (tool.nodes if schema is tool.schema else schemas.walk(schema))]
            # An inner `$id` moves the base of references, and anchors are not paths.
            if any("$id" in node for node in nodes[1:]):
                continue
            for target in dict.fromkeys(filter(None, (text_at(node, "$ref") for node in nodes))):
                if problem := _problem(schema, target):
                    message = f"`{key}` refers to `{target}`, which {problem}."
                    yield Hit(message, tool.name, compact_json({"$ref": target}), f"{key} {target}")


def _problem(schema: Json, target: str) -> str | None:
    if not target.startswith("#"):
        return None if "$id" in schema else "is outside the schema"
    passed = set()
    while target.startswith("#/"):
        if target in passed:
            return "leads back to itself"
        passed.add(target)
        if (found := resolve(schema, target)) is None:
            return "does not exist"
        target = text_at(found, "$ref")
    return None
