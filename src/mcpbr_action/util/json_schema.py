"""JSON Schema from a server, where any part may be missing or of the wrong type."""

from functools import reduce
from itertools import islice, product
from typing import Any
from urllib.parse import unquote

from mcpbr_action.util.json_data import Json, mapping_at, text_at

ANYTHING: Json = {}
_DEEPEST = 20
_MOST_COMBINED = 50
_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
    "null": (type(None),),
}


def required_of(node: Json) -> list[str]:
    given = node.get("required")
    return [name for name in given if isinstance(name, str)] if isinstance(given, list) else []


def resolve(schema: Json, reference: str) -> Any:
    """What a reference such as `#/$defs/page` points to, or None."""
    node: Any = schema
    for part in unquote(reference).split("/")[1:]:
        key = part.replace("~1", "/").replace("~0", "~")
        if isinstance(node, list):
            node = {str(index): item for index, item in enumerate(node)}
        node = node.get(key) if isinstance(node, dict) else None
    return node


def types_of(node: Json) -> list[str]:
    given: Any = node.get("type")
    return [name for name in (given if isinstance(given, list) else [given]) if is_type(name)]


def forms_of(node: Any, root: Json, depth: int = 0) -> list[Json]:
    """The alternatives that `node` allows, each with one type at most and with references followed."""
    if not isinstance(node, dict) or depth > _DEEPEST:
        return [ANYTHING]
    if text_at(node, "$ref").startswith("#"):
        key, inner = "$ref", [resolve(root, node["$ref"])]
    else:
        key = next((key for key in ("anyOf", "oneOf", "allOf") if isinstance(node.get(key), list)), "")
        inner = node.get(key) or []
    if not inner:
        return [node | {"type": name} for name in types_of(node)] or [node]
    own = {name: value for name, value in node.items() if name != key}
    # Deeper unions count for more, so that one which refers to itself cannot multiply for long.
    branches = [forms_of(each, root, depth + min(len(inner), 7)) for each in inner]
    if key == "allOf":
        return [reduce(_both, each, own) for each in islice(product(*branches), _MOST_COMBINED)]
    return [_both(own, form) for forms in branches for form in forms]


def _both(one: Json, other: Json) -> Json:
    form = one | other
    if "properties" in one and "properties" in other:
        ours, theirs = mapping_at(one, "properties"), mapping_at(other, "properties")
        shared = {key: mapping_at(ours, key) | mapping_at(theirs, key) for key in ours if key in theirs}
        form["properties"] = ours | theirs | shared
    if "required" in one and "required" in other:
        form["required"] = list(dict.fromkeys(required_of(one) + required_of(other)))
    return form


def has_type(value: Any, node: Json) -> bool:
    whole = int(value) if isinstance(value, float) and value.is_integer() else value
    names = types_of(node)
    return not names or any(type(whole) in _TYPES[name] for name in names)


def is_type(name: Any) -> bool:
    return isinstance(name, str) and name in _TYPES
