"""What clients do to an input schema before a model sees it. Codex does enough for a file of its own."""

from mcpbr_action.checks.clients.profile import Rewrite
from mcpbr_action.checks.schemas import CONSTRAINTS, UNIONS, rewritten
from mcpbr_action.util.json_data import Json, mapping_at, objects_at
from mcpbr_action.util.json_schema import forms_of, required_of

WAITING = "wait_for_previous"
"""The parameter that Gemini CLI adds to every tool."""


def without(node: Json, *keys: str) -> Json:
    return {key: value for key, value in node.items() if key not in keys}


def without_nulls(node: Json) -> Json:
    return {key: value for key, value in node.items() if value is not None}


def _merged(schema: Json) -> Json:
    if schema.keys().isdisjoint(UNIONS):
        return schema
    properties = dict(mapping_at(schema, "properties"))
    for form in forms_of(schema, schema):
        properties |= without(mapping_at(form, "properties"), *properties)
    required = [name for part in (schema, *objects_at(schema, "allOf")) for name in required_of(part)]
    merged = {"type": "object", "properties": properties, "required": list(dict.fromkeys(required))}
    return {"additionalProperties": True} | without(schema, *UNIONS) | merged


def _nullable(node: Json) -> Json:
    kinds = node.get("type")
    if isinstance(kinds, list) and len(kinds) == 2 and kinds.count("null") == 1:
        return node | {"type": kinds[1 - kinds.index("null")], "nullable": True}
    return node


def _with_waiting(schema: Json) -> Json:
    return schema | {"properties": mapping_at(schema, "properties") | {WAITING: {"type": "boolean"}}}


def _as_object(schema: Json) -> Json:
    return schema | {"type": "object", "properties": mapping_at(schema, "properties")}


def _items_as_union(node: Json) -> Json:
    return node | {"items": {"anyOf": node["items"]}} if isinstance(node.get("items"), list) else node


def _with_items(node: Json) -> Json:
    return node | {"items": {}} if node.get("type") == "array" and "items" not in node else node


def _booleans_as_objects(node: Json) -> Json:
    given = mapping_at(node, "properties")
    opened: Json = {name: {} for name, inner in given.items() if inner is True}
    return node | {"properties": given | opened} if opened else node


def _defined_required(node: Json) -> Json:
    if node.get("type") != "object" or not node.keys() >= {"properties", "required"}:
        return node
    return node | {"required": [name for name in required_of(node) if name in mapping_at(node, "properties")]}


DROP_TOP_LEVEL_NULLS = Rewrite("drops keywords that are `null` from the top level", without_nulls)
MERGE_UNION = Rewrite(
    "merges a top-level union, and describes what each branch requires", _merged, exact=False
)
DESCRIBE_UNION = Rewrite(
    "moves a top-level union into the description", lambda schema: without(schema, *UNIONS), exact=False
)
DROP_TOP_LEVEL_LOGIC = Rewrite(
    "drops unions and conditions from the top level",
    lambda schema: without(schema, *UNIONS, "not", "if", "then", "else"),
)
NULLABLE = Rewrite(
    "writes a type that may be null with `nullable`", lambda schema: rewritten(schema, _nullable)
)
ADD_WAITING = Rewrite(f"adds `{WAITING}`, which the server is sent too", _with_waiting, exact=False)
AS_OBJECT = Rewrite("makes the top level an object with `properties`", _as_object)
EMPTY_UNLESS_OBJECT = Rewrite(
    "drops a schema that is not an object", lambda schema: schema if schema.get("type") == "object" else {}
)
CLOSE = Rewrite("forbids other parameters", lambda schema: schema | {"additionalProperties": False})
ITEMS_AS_UNION = Rewrite(
    "turns a list in `items` into `anyOf`", lambda schema: rewritten(schema, _items_as_union)
)
ADD_ITEMS = Rewrite("gives every array `items`", lambda schema: rewritten(schema, _with_items))
BOOLEANS_AS_OBJECTS = Rewrite("writes `true` as `{}`", lambda schema: rewritten(schema, _booleans_as_objects))
DESCRIBE_CONSTRAINTS = Rewrite(
    "moves bounds and patterns into descriptions",
    lambda schema: rewritten(
        schema, lambda node: without(node, *CONSTRAINTS - {"default", "format"}, "minItems")
    ),
    exact=False,
)
DEFINED_REQUIRED = Rewrite(
    "drops undefined names from `required`", lambda schema: rewritten(schema, _defined_required)
)
