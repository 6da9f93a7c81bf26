"""A tool's parameters at every level, and what each is for, going by its name."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any, Literal

from mcpbr_action.checks.probe.arguments import good_arguments
from mcpbr_action.checks.words import split, stem, word_set
from mcpbr_action.util.json_data import Json, as_object, is_number, mapping_at, text_at
from mcpbr_action.util.json_schema import forms_of, required_of

Kind = Literal["id", "name", "path", "text", "query", "other"]
Step = str | None
"""A property's name, or None for the items of a list."""

_MOST = 40
_DEEPEST = 4
_SHORTEST_FREE = 12
_KINDS: dict[Kind, frozenset[str]] = {
    "id": word_set("id uuid uid guid number index handle"),
    "name": word_set("name title key slug subject from to table"),
    "path": word_set("path file filename filepath dir directory folder source destination src dest"),
    "text": word_set("content body text description value message note observation comment summary data"),
    "query": word_set("query q search term keyword pattern filter contain"),
}
_A_PATH = re.compile(r"(?:(?:the|an?|absolute|relative|full|file|file's) )*path\b", re.IGNORECASE)
_SQL = re.compile(r"\b(?:SQL|SELECT|INSERT)")
_RUNS_SQL = re.compile(r"\W*(?:[Rr]un|[Ee]xecute)s? (?:[\w-]+ ){0,3}(?:\w*SQL|SELECT)")


def words_of(name: str) -> tuple[str, ...]:
    return tuple("id" if word == "ids" else stem(word) for word in split(name))


def kind_of(words: tuple[str, ...]) -> Kind:
    return next((kind for kind, last in _KINDS.items() if words and words[-1] in last), "other")


@dataclass(frozen=True)
class Parameter:
    """One that holds a single value."""

    steps: tuple[Step, ...]
    schema: Json
    required: bool
    """It and all that it lies in."""
    in_sql_tool: bool = False

    @cached_property
    def name(self) -> str:
        return ".".join(step for step in self.steps if step)

    @cached_property
    def words(self) -> tuple[str, ...]:
        return words_of(next(step for step in reversed(self.steps) if step is not None))

    @cached_property
    def kind(self) -> Kind:
        kind = kind_of(self.words)
        if kind == "other" and _A_PATH.match(text_at(self.schema, "description")):
            kind = "path"
        fits = self.type == "string" or (kind == "id" and self.is_number)
        return kind if fits and not self.choices else "other"

    @property
    def type(self) -> str:
        return text_at(self.schema, "type") or "string"

    @property
    def is_number(self) -> bool:
        return self.type in ("integer", "number")

    @property
    def choices(self) -> list[Any]:
        listed = [self.schema["const"]] if "const" in self.schema else self.schema.get("enum")
        return [each for each in listed if each is not None] if isinstance(listed, list) else []

    @property
    def is_sql(self) -> bool:
        about = text_at(self.schema, "description")
        may_be = self.kind == "query" or self.words == ("statement",)
        return self.words[-1:] == ("sql",) or (may_be and (self.in_sql_tool or bool(_SQL.search(about))))

    @cached_property
    def is_free(self) -> bool:
        """Any word will do for it."""
        if self.type != "string" or self.choices or self.schema.keys() & {"format", "pattern"}:
            return False
        return self.longest >= _SHORTEST_FREE and (self.kind != "other" or self.usual == "sample")

    @property
    def longest(self) -> float:
        return float(self.schema["maxLength"]) if is_number(self.schema.get("maxLength")) else math.inf

    @cached_property
    def usual(self) -> Any:
        name = "_".join(self.words)
        alone = {"inputSchema": {"properties": {name: self.schema}, "required": [name]}}
        return good_arguments(alone, "{workdir}", [])[0].get(name)

    def allows(self, number: float) -> bool:
        low, high = (self.schema.get(bound, number) for bound in ("minimum", "maximum"))
        return bool(is_number(low) and is_number(high) and low <= number <= high)

    def put(self, arguments: Json, value: Any) -> Json:
        """A copy that has `value` here."""
        return as_object(_put(arguments, self.steps, value))

    def value_in(self, arguments: Json) -> Any:
        node: Any = arguments
        for step in self.steps:
            node = as_object(node).get(step) if step is not None else _first(node)
        return node


def parameters_of(tool: Json) -> list[Parameter]:
    """The required ones first, and then by name, so that the schema's order does not matter."""
    root = mapping_at(tool, "inputSchema")
    found = [each for each in islice(_walk(root, root, (), required=True), 5 * _MOST) if each.name]
    if _RUNS_SQL.match(text_at(tool, "description")):
        found = [replace(each, in_sql_tool=each.required) for each in found]
    return sorted(found, key=lambda each: (not each.required, each.name))[:_MOST]


def _walk(node: Any, root: Json, steps: tuple[Step, ...], *, required: bool) -> Iterator[Parameter]:
    form = next((each for each in forms_of(node, root) if each.get("type") != "null"), {})
    if form.get("type") not in ("object", "array") and "properties" not in form:
        yield Parameter(steps, form, required)
    elif len(steps) < _DEEPEST and form.get("type") == "array":
        yield from _walk(form.get("items"), root, (*steps, None), required=required)
    elif len(steps) < _DEEPEST:
        for name, inner in mapping_at(form, "properties").items():
            yield from _walk(inner, root, (*steps, name), required=required and name in required_of(form))


def _first(node: Any) -> Any:
    return node[0] if isinstance(node, list) and node else None


def _put(node: Any, steps: tuple[Step, ...], value: Any) -> Any:
    if not steps:
        return value
    if (step := steps[0]) is None:
        return [_put(_first(node), steps[1:], value)]
    return as_object(node) | {step: _put(as_object(node).get(step), steps[1:], value)}
