from mcpbr_action.checks import schemas
from mcpbr_action.checks.definitions import definitions
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule
from mcpbr_action.util.json_data import Json, compact_json, is_number
from mcpbr_action.util.json_schema import has_type

_BOUNDS = (("minimum", "maximum"), ("minLength", "maxLength"), ("minItems", "maxItems"))


@rule(
    "contract",
    "error",
    why="No value passes validation, so no call that uses the parameter can succeed.",
    fix="Correct the constraint.",
)
def check(seen: Observations) -> Hits:
    """A parameter that nothing satisfies: crossed bounds, an `enum` with no value of its type, or a
    `pattern` with unbalanced brackets."""
    for tool in definitions(seen):
        for path, node in tool.nodes:
            if problem := _problem(node):
                yield Hit(
                    f"No value fits {schemas.place(path)}: {problem}.", tool.name, compact_json(node), path
                )


def _problem(node: Json) -> str | None:
    for low, high in _BOUNDS:
        if low in node and all(is_number(node.get(key)) for key in (low, high)) and node[low] > node[high]:
            return f"`{low}` is above `{high}`"
    choices = node.get("enum")
    if isinstance(choices, list) and not any(has_type(choice, node) for choice in choices):
        return "its `enum` has no value of its type"
    # Python cannot compile every ECMAScript pattern, so only what is wrong in both counts.
    if "pattern" in node:
        bare = schemas.bare_pattern(node)
        if "[" in bare or bare.count("(") != bare.count(")"):
            return "its `pattern` is not a regular expression"
    return None
