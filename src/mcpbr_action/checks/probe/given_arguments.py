"""The arguments under `checks.call`, with the types that their writer meant."""

import re
from typing import Any

from mcpbr_action.config.documents import Unquoted, json_scalar
from mcpbr_action.util.json_data import Json, mapping_at
from mcpbr_action.util.json_schema import forms_of, types_of

# These are numbers and booleans only where the schema leaves no doubt.
_LOOSE_NUMBER = re.compile(r"[+-]?(?:\d{1,100}|(?P<fraction>\d{0,100}\.\d+))", re.ASCII)
_LOOSE_BOOLEANS = {"yes": True, "on": True, "no": False, "off": False}


def typed(arguments: Json, schema: Json) -> Json:
    """An unquoted `5` is a number, unless the schema asks for text: there `1.10` stays as it was written."""

    def convert(value: Any, nodes: list[Any]) -> Any:
        forms = [form for node in nodes for form in _forms(node, schema)]
        if isinstance(value, dict):
            return {
                key: convert(item, [_property(form, key) for form in forms]) for key, item in value.items()
            }
        if isinstance(value, list):
            return [convert(item, [_item(form, at) for form in forms]) for at, item in enumerate(value)]
        return _scalar(str(value), forms) if isinstance(value, Unquoted) else value

    return dict(convert(arguments, [schema]))


def _forms(node: Any, root: Json) -> list[Json]:
    if not isinstance(node, dict):
        return []
    parts = node.get("allOf")
    return [
        form for part in (node, *(parts if isinstance(parts, list) else ())) for form in forms_of(part, root)
    ]


def _property(form: Json, key: str) -> Any:
    return mapping_at(form, "properties").get(key, form.get("additionalProperties"))


def _item(form: Json, index: int) -> Any:
    listed = form.get("prefixItems", form.get("items"))
    return listed[index] if isinstance(listed, list) and index < len(listed) else form.get("items")


def _scalar(text: str, forms: list[Json]) -> Any:
    types = {name for form in forms for name in types_of(form)}
    choices = [each for form in forms if isinstance(form.get("enum"), list) for each in form["enum"]]
    if text in (*choices, *(form.get("const") for form in forms)):
        return text
    if (value := json_scalar(text)) is not None:
        fitting = {bool: {"boolean"}, int: {"integer", "number"}, float: {"number"}}[type(value)]
        return text if "string" in types and not types & fitting else value
    if "string" in types:
        return text
    if types & {"integer", "number"} and (number := _LOOSE_NUMBER.fullmatch(text)):
        return float(text) if number["fraction"] else int(text)
    return _LOOSE_BOOLEANS.get(text.lower(), text) if "boolean" in types else text
