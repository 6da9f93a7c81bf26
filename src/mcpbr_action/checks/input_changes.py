"""Changes to a tool's parameters after which some call that was valid no longer is."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from mcpbr_action.checks.witnesses.patterns import found_in
from mcpbr_action.checks.witnesses.plain import (
    NOTHING,
    UNREADABLE,
    Form,
    allows,
    declared,
    forms,
    parts,
    plain_pair,
)
from mcpbr_action.util.json_data import Json, compact_json, digest, mapping_at
from mcpbr_action.util.text import clip

if TYPE_CHECKING:
    from mcpbr_action.checks.witnesses.validator import Validator

CLOSED = "closed"
"""Ends the subject of the break in which an object stops taking properties that it never asked for."""
_NO_MORE_KEYS = "keys"
_MOST_NAMED = 10
_MOST_PLACES = 2_000
_SENTENCES = {
    "removed": "The parameter {name} was removed.",
    CLOSED: "{name} no longer takes properties that it does not list.",
    _NO_MORE_KEYS: "{name} no longer takes properties that the caller names.",
    "required": "The parameter {name} is newly required.",
    "required in some calls": "The parameter {name} is newly required in some calls.",
    "needs": "{name} now needs {detail}.",
    "type": "{name} no longer takes {detail}.",
    "enum": "{name} no longer takes {detail}.",
    "fixed list": "{name} no longer takes values outside a fixed list.",
    "pattern": "{name} must now match {detail}.",
    "oneOf": "{name} may now fit several branches of a `oneOf`, which allows only one.",
    "dependentSchemas": "{name} must meet a new condition where `{detail}` is given.",
}


@dataclass(frozen=True)
class Break:
    subject: str
    """The same for the same break in any run, and for no other break of the tool."""
    message: str
    witness: Json | None = None
    """Arguments that the old schema accepts and the new one refuses. A removed parameter needs none."""
    name: str = ""
    keyword: str = ""
    """The parameter, and the rule that refuses it."""

    @property
    def example(self) -> str:
        """A line for the finding's evidence."""
        return "" if self.witness is None else f"No longer valid: {clip(compact_json(self.witness), 1000)}\n"


def input_breaks(before: Json, now: Json) -> list[Break]:
    """For two input schemas."""
    return list(_search(json.dumps(before), json.dumps(now))[0])


def is_compared_in_part(before: Json, now: Json) -> bool:
    """Whether the search for their breaks reached the limit on its work."""
    return _search(json.dumps(before), json.dumps(now))[1]


@lru_cache(maxsize=1024)
def _search(before: str, now: str) -> tuple[list[Break], bool]:
    """Remembered, since one run asks about the same pair several times."""
    old, new = plain_pair(json.loads(before), json.loads(now))
    if old == new:
        return [], False
    # jsonschema is slow to import, and most runs change no schema.
    from mcpbr_action.checks.witnesses.validator import Validator

    validator = Validator()
    found = _refused(old, new, validator)
    removed = [_break(name, "removed", []) for name in _removed(old, new)]
    refused = [_break(name, keyword, *shown) for (name, keyword, _), shown in found.items()]
    return list({each.subject: each for each in (*removed, *refused)}.values()), validator.ran_out


def _refused(
    old: Json, new: Json, validator: "Validator"
) -> dict[tuple[str, str, str], tuple[list[str], Json]]:
    """By parameter and rule, what it refuses and the first call that showed it."""
    from mcpbr_action.checks.witnesses.examples import Examples
    from mcpbr_action.checks.witnesses.reasons import reasons

    found: dict[tuple[str, str, str], tuple[list[str], Json]] = {}
    first_inside: dict[str, tuple[str, str, str]] = {}
    for call in Examples(validator).of([old], [new]):
        for reason in reasons(validator.refusals(new, call)):
            name, keyword, detail = reason.name, reason.keyword, reason.detail
            known, nodes = _nearest(old, name)
            if keyword == "removed" and (name != known or name.endswith("*")) and not name.endswith("[]"):
                name = name.rpartition(".")[0]
                keyword = _NO_MORE_KEYS if _invites_any_key(old, name) else CLOSED
            elif reason.unlisted and name == known and _was_only_listed(reason.unlisted, nodes, validator):
                keyword, detail = "enum", reason.unlisted
            elif keyword == "enum" and not (name == known and all(map(_is_finite, nodes))):
                keyword, detail = "fixed list", ""
            # All the types or values that one parameter lost are one break.
            key = name, keyword, "" if keyword in ("type", "enum") else detail
            # So is all that is now asked of the inside of a parameter that could hold anything.
            inside = name != known or keyword in ("needs", CLOSED, _NO_MORE_KEYS)
            if known and inside and not _inside(nodes, known) and first_inside.setdefault(known, key) != key:
                continue
            details, _ = found.setdefault(key, ([], call))
            if detail and detail not in details:
                details.append(detail)
    return found


def _invites_any_key(old: Json, name: str) -> bool:
    """It lists no properties, or says what further ones must be like."""
    nodes = list(parts(_nearest(old, name)[1]))
    further = any(
        mapping_at(node, key) for node in nodes for key in ("additionalProperties", "patternProperties")
    )
    return further or (bool(name) and not any(node.get("properties") for node in nodes))


def _break(name: str, keyword: str, details: list[str], witness: Json | None = None) -> Break:
    if keyword == "type" and "number" in details:
        details = [each for each in details if each != "integer"]
    said = ", ".join(sorted(details))
    subject = [name, keyword, said.replace("`", "") if len(said) <= 60 else digest(said)]
    quoted = keyword in ("enum", "pattern")
    shown = [f"`{clip(each, 100)}`" if quoted else each for each in details[:_MOST_NAMED]]
    detail = ", ".join(shown) + (" and more" if details[_MOST_NAMED:] else "")
    other = (
        f"{{name}} has a tighter `{keyword}`: {{detail}}." if detail else f"{{name}} fails a new `{keyword}`."
    )
    message = _SENTENCES.get(keyword, other).format(name=f"`{name}`" if name else "The call", detail=detail)
    return Break(" ".join(filter(None, subject)), message, witness, name, keyword)


def _inside(nodes: Sequence[Json], name: str) -> dict[str, list[Json]]:
    """The schemas of each property and of the items, by name."""
    inside: dict[str, list[Json]] = {}
    for node in parts(nodes):
        for key, each in node.get("properties", {}).items():
            inside.setdefault(f"{name}.{key}" if name else key, []).append(each)
        for each in (*node.get("prefixItems", ()), *([node["items"]] if "items" in node else ())):
            inside.setdefault(f"{name}[]", []).append(each)
        if "additionalProperties" in node:
            inside.setdefault(f"{name}.*" if name else "*", []).append(node["additionalProperties"])
    return inside


def _nearest(old: Json, wanted: str) -> tuple[str, list[Json]]:
    """That parameter of the old schema, or else the closest around it, with its schemas."""
    name, nodes = "", [old]
    while name != wanted:
        on_the_way = (
            (inner, each)
            for inner, each in _inside(nodes, name).items()
            if inner != name and (wanted == inner or wanted.startswith((f"{inner}.", f"{inner}[]")))
        )
        if not (step := next(on_the_way, None)):
            break
        name, nodes = step
    return name, nodes


def _was_only_listed(written: str, nodes: Sequence[Json], validator: "Validator") -> bool:
    """Whether the value was valid as a member of an `enum`, and in no other way."""
    value = json.loads(written)
    taking = [form for node in nodes for form in forms([node]) if validator.accepts(form, value)]
    return bool(taking) and all(any("enum" in each for each in form) for form in taking)


def _is_finite(node: Json) -> bool:
    """Whether its values can be listed, and so those that it lost."""
    return all(
        any("enum" in each for each in form)
        or not any(allows(form, kind) for kind in ("string", "integer", "array", "object"))
        for form in forms([node])
    )


def _removed(old: Json, new: Json) -> Iterator[str]:
    """An open schema still accepts a parameter that it no longer lists, but the tool ignores it."""
    waiting: list[tuple[str, list[Json], list[Json]]] = [("", [old], [new])]
    seen: set[Any] = set()
    for name, olds, news in waiting:
        pair = tuple(frozenset(map(id, parts(each))) for each in (olds, news))
        if olds == news or pair in seen or len(seen) > _MOST_PLACES:
            continue
        seen.add(pair)
        for key in declared(parts(olds)):
            if lacks(news, key, nested=bool(name)):
                yield f"{name}.{key}" if name else key
        has = _inside(news, name)
        waiting += [(inner, had, has[inner]) for inner, had in _inside(olds, name).items() if inner in has]


def lacks(nodes: Sequence[Json], key: str, *, nested: bool) -> bool:
    """Whether these plain schemas are of an object, and none of them has a use for that property."""
    if key in declared(parts(nodes)):
        return False
    objects = [form for node in nodes for form in forms([node]) if allows(form, "object")]
    return bool(objects) and not any(_takes_any(form, key, nested) for form in objects)


def _takes_any(form: Form, key: str, nested: bool) -> bool:
    """Whether the object is a map that takes this key, or is nested and lists no properties."""
    rest = [node["additionalProperties"] for node in form if "additionalProperties" in node]
    if any(found_in(pattern, key) for node in form for pattern in node.get("patternProperties", ())):
        return True
    return UNREADABLE in form or (NOTHING not in rest if rest else nested and not declared(form))
