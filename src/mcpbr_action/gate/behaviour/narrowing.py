"""Schemas that allow less, and yet refuse no call that an agent could have relied on."""

import re

from mcpbr_action.checks.input_changes import Break
from mcpbr_action.checks.words import split, word_set
from mcpbr_action.record.behaviour import ToolBehaviour
from mcpbr_action.record.server_info import Tool
from mcpbr_action.util.json_data import Json, compact_json, mapping_at
from mcpbr_action.util.json_schema import forms_of

_AMOUNTS = word_set("limit size count max num top depth page offset timeout results")
_MOST_FORMS = 50
_BOUNDS = (
    {"minimum", "exclusiveMinimum"},
    {"maximum", "exclusiveMaximum"},
    *({keyword} for keyword in ("minLength", "maxLength", "minItems", "maxItems")),
)


def is_harmless(found: Break, old: Tool, new: Tool, did: ToolBehaviour | None) -> bool:
    """`did` is what the earlier sweep saw of the tool."""
    name, keyword = found.name.replace("[]", ""), found.keyword
    refused = {each.turned_down.get(name) for each in did.operations.values()} if did else set()
    if keyword == "required":
        return refused == {"absence"}
    if keyword in ("fixed list", "pattern") and "value" in refused:
        return True
    had, has = (_forms(tool.input_schema, found.name) for tool in (old, new))
    if keyword == "fixed list":
        told = compact_json(mapping_at(old.input_schema, "properties").get(name.partition(".")[0]))
        choices = [each for form in has for each in form.get("enum") or () if each is not None]
        return _lists(f"{old.description} {told}", choices)
    if found.subject == f"{found.name} type null":
        # Elsewhere a null may be how a field is cleared.
        return any(form.get("default", ...) is None for form in had)
    is_an_amount = not _AMOUNTS.isdisjoint(split(name.rpartition(".")[2]))
    if side := next((each for each in _BOUNDS if keyword in each), None):
        return is_an_amount or not any(side & form.keys() for form in had)
    return is_an_amount and found.subject == f"{found.name} type number"


def _forms(schema: Json, name: str) -> list[Json]:
    """Of a parameter such as `filter.labels[]`."""
    forms = forms_of(schema, schema)
    for step in re.findall(r"\[\]|[^.\[]+", name):
        inner = (
            form.get("items") if step == "[]" else mapping_at(form, "properties").get(step) for form in forms
        )
        forms = [form for each in inner if each for form in forms_of(each, schema)][:_MOST_FORMS]
    return forms


def _lists(text: str, choices: list[object]) -> bool:
    named = (re.search(rf"(?<!\w){re.escape(str(each))}(?!\w)", text, re.IGNORECASE) for each in choices)
    return len(choices) > 1 and all(named)
