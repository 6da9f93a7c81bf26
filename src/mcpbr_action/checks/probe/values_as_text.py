"""Some clients send a number or an object as JSON text. Does a tool take that?"""

from collections.abc import Awaitable, Callable, Iterator
from itertools import islice
from typing import Any

from mcpbr_action.checks.exchanges import quote
from mcpbr_action.checks.observations import Exchange
from mcpbr_action.checks.outcomes import worked
from mcpbr_action.checks.probe.arguments import good_arguments, is_left_alone
from mcpbr_action.record.check_report import Leniency
from mcpbr_action.util.json_data import Json, compact_json, mapping_at
from mcpbr_action.util.json_schema import forms_of, types_of
from mcpbr_action.util.text import clip

_MOST_PARAMETERS = 4
_EVIDENCE = 600
_NOUNS = {
    "object": "an object",
    "integer": "a number",
    "number": "a number",
    "array": "a list",
    "boolean": "true or false",
}


async def try_values_as_text(
    tool: Json, good: Json, call: Callable[[Json], Awaitable[Exchange | None]]
) -> list[Leniency]:
    """`good` has worked. `call` gives None once no more calls can be made."""
    found = []
    for name, noun, value in islice(_parameters(tool, good), _MOST_PARAMETERS):
        if (as_text := await call(good | {name: compact_json(value)})) is None:
            break
        taken = worked(as_text)
        # A refusal is about the form only if the same value is taken in its proper form.
        if taken or ((proper := await call(good | {name: value})) and worked(proper)):
            found.append(
                Leniency(
                    tool=tool["name"],
                    subject=f"{name} as text",
                    what=f"`{name}`, {noun}, as JSON text, which is how some clients send it",
                    taken=taken,
                    evidence="" if taken else clip(quote(as_text), _EVIDENCE),
                )
            )
    return found


def _parameters(tool: Json, good: Json) -> Iterator[tuple[str, str, Any]]:
    """One of each kind comes first. The order does not depend on the schema's."""
    schema = mapping_at(tool, "inputSchema")
    by_noun: dict[str, list[str]] = {noun: [] for noun in _NOUNS.values()}
    for name, declared in sorted(mapping_at(schema, "properties").items()):
        kinds = [kind for form in forms_of(declared, schema) for kind in types_of(form) if kind != "null"]
        proper = next((kind for kind in kinds if kind in _NOUNS), None)
        if proper and (name in good or not is_left_alone(name)):
            by_noun[_NOUNS[proper]].append(name)
    ranked = [(rank, noun, name) for noun, names in by_noun.items() for rank, name in enumerate(names)]
    for _, noun, name in sorted(ranked, key=lambda each: each[0]):
        alone = {"inputSchema": schema | {"required": [name]}}
        value = good.get(name, good_arguments(alone, ".", [])[0].get(name))
        if not isinstance(value, str | None):
            yield name, noun, value
