"""Schemas of any dialect in one spelling, so that two which are equal accept the same values.

A plain schema is an object of draft 2020-12 with only well-formed keywords that constrain a value.
"""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, product
from typing import Any

from mcpbr_action.util.json_data import Json, as_object, is_number
from mcpbr_action.util.json_schema import required_of, resolve, types_of

NOTHING: Json = {"not": {}}
UNREADABLE: Json = {"$comment": "unreadable"}
"""Stands for a schema that cannot be read, such as the target of a broken reference."""
Form = list[Json]
"""Schemas that all hold for one value, with one branch of each union chosen."""

_LISTS = ("allOf", "anyOf", "oneOf", "prefixItems")
_MAPS = ("properties", "patternProperties", "dependentSchemas")
_OPEN = ("items", "additionalProperties", "unevaluatedProperties", "propertyNames", "then", "else")
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
_SIZES = ("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties")
# Generators write such numbers where there is no bound.
_UNBOUNDED = 2**53 - 1
_DEEPEST = 40
_MOST_FORMS = 200


@dataclass(frozen=True)
class Reference:
    """Equal to the other schema's only if all that it leads to is the same there."""

    pointer: str
    version: int
    targets: dict[str, Json] = field(compare=False, repr=False)

    @property
    def target(self) -> Json:
        return self.targets[self.pointer]


def plain(schema: Json) -> Json:
    return _Reader(schema).root


def plain_pair(before: Json, now: Json) -> tuple[Json, Json]:
    old, new = _Reader(before), _Reader(now)
    changed = [pointer for pointer, target in new.targets.items() if old.targets.get(pointer) != target]
    if changed:
        for pointer in changed:
            changed += [user for user in new.users.get(pointer, ()) if user not in changed]
        new = _Reader(now, set(changed))
    return old.root, new.root


class _Reader:
    def __init__(self, schema: Json, changed: Collection[str] = ()) -> None:
        self.targets: dict[str, Json] = {}
        self.users: dict[str, set[str]] = {}
        self._changed = changed
        self._waiting: list[str] = []
        self.root = self._plain(schema, "", 0)
        for pointer in self._waiting:
            local = pointer == "#" or pointer.startswith("#/")
            self.targets[pointer] = self._plain(resolve(schema, pointer) if local else None, pointer, 0)

    def _plain(self, given: Any, within: str, depth: int) -> Json:
        if isinstance(given, bool):
            return {} if given else NOTHING
        if not isinstance(given, dict) or depth > _DEEPEST:
            return UNREADABLE
        given = _respelled(given)
        node = _assertions(given)
        for key, value in given.items():
            if key in _LISTS and isinstance(value, list) and value:
                node[key] = [self._plain(each, within, depth + 1) for each in value]
            elif key in _MAPS and as_object(value):
                node[key] = {name: self._plain(each, within, depth + 1) for name, each in value.items()}
            elif key in (*_OPEN, "not", "if", "contains") and isinstance(value, dict | bool):
                node[key] = self._plain(value, within, depth + 1)
            elif key == "$ref" and isinstance(value, str):
                if value not in self.users:
                    self._waiting.append(value)
                self.users.setdefault(value, set()).update([within] if within else [])
                node[key] = Reference(value, int(value in self._changed), self.targets)
        return {key: value for key, value in node.items() if value or key not in _OPEN}


def _respelled(given: Json) -> Json:
    """The words of older drafts, as the newest has them."""
    node = dict(given)
    if isinstance(given.get("items"), list):
        node |= {"prefixItems": given["items"], "items": given.get("additionalItems", True)}
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if given.get(exclusive) is True:
            node[exclusive] = node.pop(bound, None)
    node["dependentSchemas"] = {
        name: {"required": needs} if isinstance(needs, list) else needs
        for key in ("dependencies", "dependentRequired", "dependentSchemas")
        for name, needs in as_object(given.get(key)).items()
    }
    return node


def _assertions(given: Json) -> Json:
    """The keywords that hold no schema."""
    node = {
        key: value
        for key, value in given.items()
        if (key in _BOUNDS and is_number(value) and abs(value) < _UNBOUNDED)
        or (key in _SIZES and type(value) is int and key.startswith("min") <= value < _UNBOUNDED)
        or (key in ("minContains", "maxContains") and type(value) is int)
        or (key == "multipleOf" and is_number(value) and 0 < value < math.inf)
        or (key == "pattern" and isinstance(value, str))
        or (key == "uniqueItems" and value is True)
    }
    if types := types_of(given):
        # OpenAPI's `nullable` reaches servers that are made from an API's description.
        node["type"] = sorted({*types, *(["null"] if given.get("nullable") is True else [])})
    if required := required_of(given):
        node["required"] = sorted(set(required))
    if isinstance(values := [given["const"]] if "const" in given else given.get("enum"), list):
        node["enum"] = Choices(frozenset(map(identity, values)), values)
    return node


def identity(value: Any) -> Any:
    """Equal for values that JSON Schema takes to be equal: 1 is 1.0, and is not true."""
    if isinstance(value, dict):
        return frozenset((key, identity(inner)) for key, inner in value.items())
    return tuple(map(identity, value)) if isinstance(value, list) else (type(value) is bool, value)


@dataclass(frozen=True)
class Choices:
    """An `enum` or a `const`."""

    identities: frozenset[Any]
    values: list[Any] = field(compare=False, repr=False)

    def __contains__(self, value: Any) -> bool:
        return identity(value) in self.identities


def forms(nodes: Sequence[Json], spend: Callable[[int], bool] = lambda steps: True) -> list[Form]:
    """The ways to satisfy all of `nodes`. A value of a form may still fail a `not` or a `oneOf`."""
    found: list[Form] = []
    waiting: list[tuple[Form, list[Json]]] = [([], list(nodes))]
    for _ in range(_MOST_FORMS * 50):
        if not waiting or len(found) == _MOST_FORMS or not spend(1):
            break
        form, left = waiting.pop()
        if not left:
            found.append(form)
        elif any(left[0] is each for each in form):
            waiting.append((form, left[1:]))
        elif left[0] != NOTHING:
            ways = islice(product(*_choices(left[0])), _MOST_FORMS)
            waiting += [([*form, left[0]], [*way, *left[1:]]) for way in ways][::-1]
    return found


def _choices(node: Json) -> Iterator[list[Json]]:
    if "$ref" in node:
        yield [node["$ref"].target]
    yield from ([each] for each in node.get("allOf", ()))
    yield from (node[key] for key in ("anyOf", "oneOf") if key in node)
    if "if" in node:
        yield [node.get("else", {}), {"allOf": [node["if"], node.get("then", {})]}]
    for name, then in node.get("dependentSchemas", {}).items():
        yield [{}, {"required": [name], "allOf": [then]}]


def parts(nodes: Sequence[Json]) -> list[Json]:
    """Every schema that has a say about the same value as `nodes`, in any branch or condition."""
    found = list(nodes)
    seen = set(map(id, found))
    for node in found:
        inner = [
            *([node["$ref"].target] if "$ref" in node else []),
            *(each for key in ("allOf", "anyOf", "oneOf") for each in node.get(key, ())),
            *(node[key] for key in ("not", "if", "then", "else") if key in node),
            *node.get("dependentSchemas", {}).values(),
        ]
        found += [each for each in inner if id(each) not in seen]
        seen.update(map(id, inner))
    return found


def declared(nodes: Sequence[Json]) -> list[str]:
    """The properties that any of `nodes` lists, unless it is to forbid them."""
    listed = (key for node in nodes for key, each in node.get("properties", {}).items() if each != NOTHING)
    return list(dict.fromkeys(listed))


def allows(form: Form, kind: str) -> bool:
    kinds = {kind, "number"} if kind == "integer" else {kind}
    return all(kinds.intersection(node["type"]) for node in form if "type" in node)
