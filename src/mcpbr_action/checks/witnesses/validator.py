"""The jsonschema library for plain schemas, within a limit on its work."""

import math
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import Any

from jsonschema import Draft202012Validator, ValidationError, validators

from mcpbr_action.checks.witnesses.patterns import found_in
from mcpbr_action.checks.witnesses.plain import declared, identity, parts
from mcpbr_action.util.json_data import Json, is_number

Errors = Iterator[ValidationError]
_MOST_STEPS = 200_000
_STEPS_A_PARAMETER = 50_000
_PROPERTIES = ("properties", "patternProperties", "additionalProperties", "unevaluatedProperties")


class Unknown(str):
    """Stands in a call for a value that could not be made up. Every schema accepts it."""


class _Undecided(Exception):
    pass


class Validator:
    def __init__(self) -> None:
        self.ran_out = False
        """Some part of the search was left undone."""
        self._steps, self._limit = 0, _STEPS_A_PARAMETER
        keywords = {
            key: self._counted(each) for key, each in (Draft202012Validator.VALIDATORS | _OWN).items()
        }
        self._library: Any = validators.extend(Draft202012Validator, keywords)({})  # type: ignore[no-untyped-call]

    def accepts(self, nodes: Sequence[Json], value: Any) -> bool:
        """Whether all of `nodes` are known to."""
        try:
            refused = (next(self._library.descend(value, node), None) for node in nodes)
            return self.spend(_size(value)) and not any(refused)
        except (_Undecided, RecursionError):
            return False

    def refusals(self, node: Json, value: Any) -> list[ValidationError]:
        """Empty also where that is not known."""
        try:
            return list(self._library.descend(value, node))
        except (_Undecided, RecursionError):
            return []

    def spend(self, steps: int) -> bool:
        """False once the work is over its limit. From then on nothing is known."""
        self._steps += steps
        self.ran_out |= self._steps > self._limit
        return self._steps <= self._limit

    def next_parameter(self) -> None:
        """Each gets its own share of the work, so that a huge one hides no break of another."""
        self._limit = min(self._steps + _STEPS_A_PARAMETER, _MOST_STEPS)

    def _counted(self, keyword: Callable[..., Any]) -> Callable[..., Any]:
        def counted(library: Any, rule: Any, value: Any, node: Json) -> Any:
            if not self.spend(_size(value) + _rule_size(rule)):
                raise _Undecided
            return None if isinstance(value, Unknown) else keyword(library, rule, value, node)

        return counted


def _size(value: Any) -> int:
    """The steps that it takes to go through a value once, and to quote it in an error."""
    if isinstance(value, str):
        return 1 + len(value) // 1000
    return 1 + len(value) // 10 if isinstance(value, list | dict) else 1


def _rule_size(rule: Any) -> int:
    """A branch that says nothing has no keyword to count, and a union quotes all that fail."""
    return len(rule) if isinstance(rule, list) else 0


def _matches(pattern: str, text: str) -> bool:
    if (found := found_in(pattern, text)) is None:
        raise _Undecided
    return found


def for_property(node: Json, key: str) -> list[Json]:
    """What `node` itself asks of that property's value."""
    listed = [node["properties"][key]] if key in node.get("properties", ()) else []
    listed += [each for pattern, each in node.get("patternProperties", {}).items() if found_in(pattern, key)]
    if not listed and "additionalProperties" in node:
        return [node["additionalProperties"]]
    if not listed and "unevaluatedProperties" in node and key not in declared(parts([node])):
        return [node["unevaluatedProperties"]]
    return listed


def _properties(keyword: str) -> Callable[..., Errors]:
    """The library would run a server's patterns, and follow references its own way."""

    def check(library: Any, _: Any, value: Any, node: Json) -> Errors:
        # The first of these keywords does the work of them all.
        if isinstance(value, dict) and keyword == next(each for each in _PROPERTIES if each in node):
            for key, inner in value.items():
                for each in for_property(node, key):
                    yield from library.descend(inner, each, path=key)

    return check


def _unless(holds: Callable[[Any, Any], bool]) -> Callable[..., Errors]:
    return lambda _, rule, value, node: iter([] if holds(rule, value) else [ValidationError("")])


def _is_multiple(step: float, value: Any) -> bool:
    """In floating point, 0.3 would be no multiple of 0.1."""
    finite = is_number(value) and abs(value) < math.inf
    return not finite or not Fraction(str(value)) % Fraction(str(step))


def _required(_: Any, keys: list[str], value: Any, node: Json) -> Errors:
    """An error's path ends with the property that is missing."""
    if isinstance(value, dict):
        yield from (ValidationError("", path=[key]) for key in keys if key not in value)


def _dependent(library: Any, schemas: Json, value: Any, node: Json) -> Errors:
    """An error's message is the property that brought the condition."""
    for key, schema in schemas.items():
        if isinstance(value, dict) and key in value and next(library.descend(value, schema), None):
            yield ValidationError(key)


_OWN: dict[str, Callable[..., Any]] = {
    "$ref": lambda library, reference, value, _: library.descend(value, reference.target),
    "enum": _unless(lambda choices, value: value in choices),
    "pattern": _unless(lambda pattern, value: not isinstance(value, str) or _matches(pattern, value)),
    "multipleOf": _unless(_is_multiple),
    "uniqueItems": _unless(lambda _, v: not isinstance(v, list) or len(set(map(identity, v))) == len(v)),
    "required": _required,
    "dependentSchemas": _dependent,
    **{keyword: _properties(keyword) for keyword in _PROPERTIES},
}
