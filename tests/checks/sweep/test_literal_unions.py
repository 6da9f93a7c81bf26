"""A schema library may respell an enum as a union of constants. That must change nothing in a sweep."""

from mcpbr_action.checks.sweep.markers import Markers
from mcpbr_action.util.json_data import Json


def _markers(order: Json) -> Markers:
    properties = {"order": order | {"default": "newest"}}
    return Markers({"name": "list_notes", "inputSchema": {"type": "object", "properties": properties}})


def test_a_union_of_constants_is_given_and_varied_like_an_enum() -> None:
    choices = ["newest", "oldest"]
    enum = _markers({"type": "string", "enum": choices})
    union = _markers({"anyOf": [{"type": "string", "const": each} for each in choices]})

    assert union.value("order") == enum.value("order") == "oldest"
    assert union.others("order", "oldest") == enum.others("order", "oldest") == ["newest"]
