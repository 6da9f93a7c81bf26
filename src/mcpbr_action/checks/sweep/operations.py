"""A tool that picks its work by an argument such as `action` is several tools under one name."""

from itertools import islice
from typing import Any

from mcpbr_action.checks.tool_effects import declared, name_words, seems_to_read
from mcpbr_action.checks.words import word_set
from mcpbr_action.util.json_data import Json, mapping_at
from mcpbr_action.util.json_schema import forms_of, required_of
from mcpbr_action.util.text import one_line

_PICKS = word_set("action operation op method command cmd subcommand mode")
_PICKS_IF_REQUIRED = _PICKS | word_set("type kind resource entity")
_MOST = 20


def operations(tool: Json) -> dict[str, Json]:
    """By a label such as `action=list`, the definition that allows only that value.

    The empty label is for a call without that argument. So an ordinary tool has that one alone.
    """
    root = mapping_at(tool, "inputSchema")
    found: dict[str, Json] = {}
    for form in forms_of(root, root):
        if not (name := _picker(form, root)):
            continue
        properties, required = mapping_at(form, "properties"), required_of(form)
        if name not in required:
            others = {key: each for key, each in properties.items() if key != name}
            found.setdefault("", tool | {"inputSchema": form | {"properties": others}})
        for value in _choices(properties[name], root):
            narrowed = {
                "properties": properties | {name: {"const": value}},
                "required": list(dict.fromkeys([name, *required])),
            }
            found.setdefault(one_line(f"{name}={value}", 80), tool | {"inputSchema": form | narrowed})
    return dict(islice(found.items(), _MOST)) or {"": tool}


def operation_reads(label: str, tool: Json) -> bool:
    verb = {"name": f"{label.partition('=')[2]} {tool.get('name')}"}
    return declared(tool, "readOnlyHint") or seems_to_read(verb)


def asks_for(label: str, arguments: Json) -> bool:
    name, _, value = label.partition("=")
    return not label or arguments.get(name) == value


def _picker(form: Json, root: Json) -> str | None:
    """The plainest name wins."""
    pickers = {}
    for name, schema in mapping_at(form, "properties").items():
        last = name_words(name)[-1:]
        named = name.lower() in _PICKS or (
            name in required_of(form) and _PICKS_IF_REQUIRED.intersection(last)
        )
        if named and _choices(schema, root):
            pickers[name] = (name not in required_of(form), name.lower() not in _PICKS)
    return min(pickers, key=pickers.__getitem__, default=None)


def _choices(schema: Any, root: Json) -> list[str]:
    forms = forms_of(schema, root)
    listed = (form["enum"] if isinstance(form.get("enum"), list) else [form.get("const")] for form in forms)
    return [value for values in listed for value in values if isinstance(value, str) and value]
