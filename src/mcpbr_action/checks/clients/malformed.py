"""Values of the wrong JSON type, which a client meets as it parses the list of tools."""

from collections.abc import Callable, Iterator
from typing import Any

from mcpbr_action.checks.clients.objections import objections
from mcpbr_action.checks.clients.profile import Trait
from mcpbr_action.checks.definitions import Definition
from mcpbr_action.checks.rule import Hit, Hits
from mcpbr_action.util.json_data import Json, compact_json, mapping_at

_FIELDS = {"description": str, "title": str, "outputSchema": dict, "annotations": dict}
_HINTS = dict.fromkeys(("readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"), bool)
_NO_OUTPUT = (Trait.OUTPUT_NOT_SCHEMA, Trait.OUTPUT_NOT_OBJECT)
_WANTED = {str: "a string", dict: "an object", bool: "true or false"}


def mistyped_fields(tool: Definition) -> Hits:
    if not isinstance(given := tool.raw.get("inputSchema"), dict):
        message = "It has no `inputSchema`." if given is None else "`inputSchema` must be an object."
        minded = objections(Trait.ROOT_NOT_OBJECT, Trait.NO_SCHEMA)
        yield Hit(message, tool.name, compact_json(tool.raw), "inputSchema", objections=minded, general=True)
    for key, value, kind in _fields(tool):
        if value is not None and not isinstance(value, kind):
            minded = objections(*_NO_OUTPUT) if key == "outputSchema" else objections(Trait.MISTYPED_FIELD)
            message, evidence = f"`{key}` must be {_WANTED[kind]}.", compact_json({key: value})
            yield Hit(message, tool.name, evidence, key, objections=minded, general=True)


def null_fields(tool: Definition) -> Hits:
    for key, value, _ in _fields(tool):
        if value is None:
            minded = objections(Trait.OUTPUT_NOT_OBJECT if key == "outputSchema" else Trait.NULL_FIELD)
            yield Hit(f"Its `{key}` is `null`.", tool.name, compact_json({key: None}), key, objections=minded)


def _fields(tool: Definition) -> Iterator[tuple[str, Any, type]]:
    for holder, kinds in ((tool.raw, _FIELDS), (mapping_at(tool.raw, "annotations"), _HINTS)):
        yield from ((key, holder[key], kind) for key, kind in kinds.items() if key in holder)


def _list_of(fits: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, list) and all(map(fits, value))


def _map_of(fits: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, dict) and all(map(fits, value.values()))


def _is_schema(value: Any) -> bool:
    return isinstance(value, dict | bool)


_are_names = _list_of(lambda name: isinstance(name, str))
# To JavaScript a list is an object. A boolean is a trait of its own.
_are_objects = _map_of(lambda value: isinstance(value, dict | list | bool))
_KEYWORDS: dict[str, Callable[[Any], bool]] = {
    "description": lambda value: isinstance(value, str),
    "enum": lambda value: isinstance(value, list),
    "minItems": lambda value: type(value) is int and value >= 0,
    "required": _are_names,
    "properties": _map_of(_is_schema),
    **dict.fromkeys(("items", "additionalProperties"), _is_schema),
    **dict.fromkeys(("anyOf", "oneOf", "allOf"), _list_of(_is_schema)),
}


def has_mistyped_top(schema: Json) -> bool:
    return not (_are_objects(schema.get("properties", {})) and _are_names(schema.get("required", [])))


def has_mistyped_keyword(node: Json) -> bool:
    return any(node.get(key) is not None and not fits(node[key]) for key, fits in _KEYWORDS.items())
