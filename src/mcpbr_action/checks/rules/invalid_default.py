from typing import Any

from mcpbr_action.checks import schemas
from mcpbr_action.checks.definitions import definitions
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule
from mcpbr_action.util.json_data import Json, compact_json, is_number
from mcpbr_action.util.json_schema import has_type
from mcpbr_action.util.text import one_line


@rule(
    "contract",
    "warning",
    why="Agents copy defaults and examples into their calls, which are then refused.",
    fix="Make the value fit the parameter's type, `enum` and bounds.",
)
def check(seen: Observations) -> Hits:
    """A `default` or an example that its own schema refuses. A default of null is taken as "none"."""
    for tool in definitions(seen):
        for path, node in tool.nodes:
            examples = node.get("examples")
            for value in [node.get("default"), *(examples if isinstance(examples, list) else ())]:
                if value is not None and (keyword := _broken_keyword(value, node)):
                    kind = "default" if value is node.get("default") else "example"
                    shown = one_line(compact_json(value), 60)
                    message = f"The {kind} `{shown}` of {schemas.place(path)} breaks its `{keyword}`."
                    yield Hit(message, tool.name, compact_json(node), path)
                    break


def _broken_keyword(value: Any, node: Json) -> str | None:
    if not has_type(value, node):
        return "type"
    if isinstance(node.get("enum"), list) and value not in node["enum"]:
        return "enum"
    for keyword, sign in (("minimum", -1), ("maximum", 1)):
        bound = node.get(keyword)
        if is_number(value) and is_number(bound) and sign * value > sign * node[keyword]:
            return keyword
    return None
