"""Values that an old schema accepts, chosen to tell it from a new one.

Each differs from the plainest value in as few places as it can. `hints` are the other schemas with a say
about a value: the new one, and the old one's other branches. Where they add nothing, one value is enough.
"""

from collections.abc import Iterator, Sequence
from itertools import chain, combinations, count, islice, product
from typing import Any

from mcpbr_action.checks.witnesses import scalars
from mcpbr_action.checks.witnesses.patterns import found_in, samples
from mcpbr_action.checks.witnesses.plain import (
    NOTHING,
    UNREADABLE,
    Form,
    allows,
    declared,
    forms,
    identity,
    parts,
)
from mcpbr_action.checks.witnesses.validator import Unknown, Validator, for_property
from mcpbr_action.util.json_data import Json

UNLISTED = "unlisted"
"""The name of a property that no schema lists."""

_ABSENT = object()
_UNKNOWN = Unknown("…")
_CONDITIONS = frozenset({"anyOf", "oneOf", "not", "if", "dependentSchemas"})
_DEEPEST = 24
_MOST_ITEMS = 1_001
_MOST_COMBINATIONS = 300

Above = tuple[frozenset[int], ...]
"""The schemas of each enclosing value, to end a recursive one."""


class Examples:
    def __init__(self, validator: Validator) -> None:
        self._validator = validator

    def of(self, olds: Sequence[Json], hints: Sequence[Json], above: Above = ()) -> Iterator[Any]:
        if hints := [each for each in hints if each and each not in olds]:
            varied = frozenset(map(id, (*olds, *hints)))
            if varied not in above:
                return self._valid(olds, hints, (*above, varied))
        plainest = frozenset(map(id, olds))
        return islice(self._valid(olds, [], (*above, plainest)), 0 if olds and plainest in above else 1)

    def _valid(self, olds: Sequence[Json], hints: Sequence[Json], above: Above) -> Iterator[Any]:
        if len(above) > _DEEPEST:
            return
        every = parts([*olds, *hints])
        for form in forms(olds, self._validator.spend):
            if not self._validator.spend(len(every)):
                break
            own = set(map(id, form))
            others = [node for node in every if id(node) not in own and not _excludes(form, node)]
            made = False
            for value in () if UNREADABLE in form else self._candidates(form, others, olds, above):
                if self._validator.accepts(olds, value):
                    made = True
                    yield value
                # A call goes on, since its next parameter has a share of its own.
                elif len(above) > 1 and not self._validator.spend(0):
                    break
            if not made and _is_beyond_us(form):
                yield _UNKNOWN
        if not self._validator.spend(0):
            yield _UNKNOWN

    def _candidates(self, form: Form, hints: list[Json], olds: Sequence[Json], above: Above) -> Iterator[Any]:
        if listed := next((node["enum"] for node in form if "enum" in node), None):
            yield from scalars.choices(listed.values, hints)
            return
        is_call = len(above) == 1
        if allows(form, "string") and not is_call:
            yield from scalars.texts(form, hints)
        if allows(form, "integer") and not is_call:
            yield from scalars.numbers(form, hints)
        if allows(form, "object"):
            yield from self._objects(form, hints, parts(olds), above)
        if not is_call:
            yield from (True, False) if allows(form, "boolean") else ()
            yield from self._arrays(form, hints, above) if allows(form, "array") else ()
            yield from [None] if allows(form, "null") else ()

    def _arrays(self, form: Form, hints: list[Json], above: Above) -> Iterator[list[Any]]:
        nodes = [*form, *hints]
        least = max((node.get("minItems", 0) for node in form), default=0)
        yield []
        places = max((len(node.get("prefixItems", ())) for node in nodes), default=0) + 1
        contained = [node["contains"] for node in nodes if "contains" in node]
        options: list[list[Any]] = []
        for index in range(places):
            olds = _for_item(form, index)
            if not (values := list(self.of(olds, [*_for_item(hints, index), *contained], above))):
                break
            options.append(values)
        if not options or least > _MOST_ITEMS:
            return
        lengths = sorted({*range(1, places + 2), *scalars.sizes(nodes, "Items", _MOST_ITEMS)} - {0})
        longest = [options[min(index, len(options) - 1)][0] for index in range(lengths[-1])]
        yield from (longest[:length] for length in lengths)
        if any("uniqueItems" in node for node in nodes):
            rest = self._distinct(_for_item(form, len(options) - 1), above)
            longest[len(options) - 1 :] = islice(rest, len(longest))
            yield from (longest[:length] for length in lengths)
        for index, values in enumerate(options):
            plain = longest[: max(least, index + 1)]
            yield from ([*plain[:index], value, *plain[index + 1 :]] for value in values[1:])
        if any(_CONDITIONS & node.keys() or "contains" in node for node in nodes):
            pairs = product(self._unlike(options[-1], _for_item(hints, places) + contained), repeat=2)
            yield from ([*longest[: len(options) - 1], *pair] for pair in islice(pairs, _MOST_COMBINATIONS))

    def _distinct(self, olds: Sequence[Json], above: Above) -> Iterator[Any]:
        numbered = (each for n in islice(count(2), _MOST_ITEMS) for each in (f"a{n}", n))
        made_up = (each for each in numbered if self._validator.accepts(olds, each))
        seen = set()
        for value in chain(self._valid(olds, [], (*above, frozenset())), made_up):
            if (key := identity(value)) not in seen:
                seen.add(key)
                yield value

    def _objects(self, form: Form, hints: list[Json], old_parts: list[Json], above: Above) -> Iterator[Json]:
        is_call = len(above) == 1
        renew = self._validator.next_parameter if is_call else lambda: None

        def values(key: str, hints: Sequence[Json]) -> Iterator[Any]:
            renew()
            # A caller who passes another branch's property gives it the kind of value that it has there.
            olds = (
                _for_property(form, key)
                or [node["properties"][key] for node in old_parts if key in declared([node])][:1]
            )
            return self.of(olds, _for_property(hints, key), above)

        plain = {key: next(values(key, []), _ABSENT) for node in form for key in node.get("required", ())}
        if _ABSENT in plain.values():
            return
        renew()
        yield plain
        options: dict[str, list[Any]] = {}
        for key in _keys(form, hints, old_parts, is_call=is_call):
            for value in values(key, hints):
                options.setdefault(key, []).append(value)
                yield plain | {key: value}
        renew()
        nodes = [*form, *hints]
        optional = [(key, each[0]) for key, each in options.items() if key not in plain]
        for size in scalars.sizes(nodes, "Properties", _MOST_ITEMS):
            more = [(f"{UNLISTED}{n}", value) for value in options.get(UNLISTED, [])[:1] for n in range(size)]
            yield plain | dict([*optional, *more][: max(size - len(plain), 0)])
        if any(_CONDITIONS & node.keys() or "minProperties" in node for node in nodes):
            yield from (plain | each for each in islice(self._together(options, nodes), _MOST_COMBINATIONS))

    def _together(self, options: dict[str, list[Any]], nodes: list[Json]) -> Iterator[Json]:
        """Several properties at once, of those that a union or a condition can turn on."""
        named = {
            key for node in nodes for each in ("required", "dependentSchemas") for key in node.get(each, ())
        }
        counted = any(node.keys() & {"minProperties", "maxProperties"} for node in nodes)
        telling = {}
        for key, values in options.items():
            asked = _for_property(nodes, key)
            unlike = self._unlike(values, asked)
            if counted or key in named or unlike[1:] or not self._validator.accepts(asked, unlike[0]):
                telling[key] = unlike
        for size in (2, 3):
            for keys in combinations(telling, size):
                for chosen in product(*(telling[key] for key in keys)):
                    yield dict(zip(keys, chosen, strict=True))

    def _unlike(self, values: list[Any], nodes: Sequence[Json]) -> list[Any]:
        """One of each group that `nodes` cannot tell apart."""
        groups: dict[tuple[bool, ...], Any] = {}
        for value in values:
            groups.setdefault(tuple(self._validator.accepts([node], value) for node in nodes), value)
        return list(groups.values())


def _is_beyond_us(form: Form) -> bool:
    """Whether it may well have values, though none could be made up."""
    patterns = [node["pattern"] for node in form if "pattern" in node and allows(form, "string")]
    return UNREADABLE in form or not all(
        any(found_in(each, text) for text in samples(each)) for each in patterns
    )


def _keys(form: Form, hints: list[Json], old_parts: list[Json], *, is_call: bool) -> list[str]:
    """What a caller may pass. Nobody passed a new parameter before, unless the object took any key."""
    own = [*declared(form), *(key for node in form for key in node.get("required", ()))]
    own += [key for key in declared(old_parts) if key not in own]
    is_map = any(node.get("additionalProperties", NOTHING) != NOTHING for node in form)
    if is_map or not (is_call or declared(old_parts)):
        own += [*declared(hints), *(key for node in hints for key in node.get("required", ()))]
        own += [key for node in hints for key in node.get("dependentSchemas", ())]
    patterns = [pattern for node in form for pattern in node.get("patternProperties", ())]
    if is_map or not declared(old_parts):
        patterns += [pattern for node in hints for pattern in node.get("patternProperties", ())]
    names = [node["propertyNames"] for node in (*form, *hints) if "propertyNames" in node]
    named = [*scalars.texts(parts(names), parts(names))] if names else []
    return list(dict.fromkeys([*own, UNLISTED, *(key for each in patterns for key in samples(each)), *named]))


def _for_property(nodes: Sequence[Json], key: str) -> list[Json]:
    return [each for node in nodes for each in for_property(node, key)]


def _for_item(nodes: Sequence[Json], index: int) -> list[Json]:
    asked = ((node.get("prefixItems", [])[index:] or [node.get("items")])[0] for node in nodes)
    return [each for each in asked if each is not None]


def _excludes(form: Form, node: Json) -> bool:
    """Whether `node` is another branch of a tagged union, which no value of `form` can take."""
    return any(
        theirs["enum"].identities.isdisjoint(ours["enum"].identities)
        for each in form
        for key in each.get("required", ())
        if "enum" in (theirs := node.get("properties", {}).get(key, {}))
        and "enum" in (ours := each.get("properties", {}).get(key, {}))
    )
