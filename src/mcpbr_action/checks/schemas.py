"""JSON Schemas, taken apart and validated by their own dialect."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from mcpbr_action.util.json_data import Json, is_number, mapping_at, text_at
from mcpbr_action.util.json_schema import is_type
from mcpbr_action.util.text import one_line

DEFAULT_DIALECT = "https://json-schema.org/draft/2020-12/schema"
DRAFT_7 = "http://json-schema.org/draft-07/schema#"
DEFINITIONS = ("$defs", "definitions")
UNIONS = ("anyOf", "oneOf", "allOf")
CONSTRAINTS = frozenset(
    {"default", "pattern", "format", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"}
    | {"multipleOf", "minLength", "maxLength", "maxItems"}
)

_MAX_REFERENCES = 20_000
_ESCAPES_AND_CLASSES = re.compile(r"\\.|\[(?:\\.|[^\]\\])*\]", re.DOTALL)
_MAPS = frozenset({"properties", "patternProperties", "dependentSchemas", *DEFINITIONS})
_LISTS = frozenset({*UNIONS, "prefixItems", "items"})
_SINGLES = frozenset(
    {"items", "additionalProperties", "propertyNames", "contains", "not", "if", "then", "else"}
)


def walk(schema: Json) -> Iterator[tuple[str, Json]]:
    """The schema and each one inside it, with its path. References are not followed."""
    waiting: list[tuple[str, Any]] = [("", schema)]
    for path, node in waiting:
        if isinstance(node, dict):
            yield path, node
            for key, value in node.items():
                if key in _MAPS and isinstance(value, dict):
                    waiting += [(f"{path}/{key}/{name}", inner) for name, inner in value.items()]
                elif key in _LISTS and isinstance(value, list):
                    waiting += [(f"{path}/{key}/{index}", inner) for index, inner in enumerate(value)]
                elif key in _SINGLES:
                    waiting.append((f"{path}/{key}", value))


def with_children(node: Json, change: Callable[[Any], Any]) -> Json:
    """A copy of `node`, with `change` made to each schema directly inside it."""
    changed = dict(node)
    for key, value in node.items():
        if key in _MAPS and isinstance(value, dict):
            changed[key] = {name: change(inner) for name, inner in value.items()}
        elif key in _LISTS and isinstance(value, list):
            changed[key] = [change(inner) for inner in value]
        elif key in _SINGLES:
            changed[key] = change(value)
    return changed


def rewritten(schema: Json, change: Callable[[Json], Json]) -> Json:
    """A copy with `change` made to the schema and to each one inside it, from the outside in."""
    return with_children(
        change(schema), lambda inner: rewritten(inner, change) if isinstance(inner, dict) else inner
    )


def unused_definitions(schema: Json) -> Json:
    """The entries of `$defs` that no parameter leads to."""
    left = {name: node for key in DEFINITIONS for name, node in mapping_at(schema, key).items()}
    if not left or any(
        path and node.keys() & {"$id", "$anchor", "$dynamicAnchor"} for path, node in walk(schema)
    ):
        return {}
    reached: list[Any] = [{key: value for key, value in schema.items() if key not in DEFINITIONS}]
    for part in reached:
        for _, node in walk(part):
            steps = text_at(node, "$ref").split("/")
            if len(steps) > 2 and steps[2] in left:
                reached.append(left.pop(steps[2]))
    return left


def without_unused(schema: Json) -> Json:
    """`schema` itself if it uses all of its definitions."""
    if not (unused := unused_definitions(schema)):
        return schema
    rest = {key: value for key, value in schema.items() if key not in DEFINITIONS}
    for key in DEFINITIONS:
        if used := {name: node for name, node in mapping_at(schema, key).items() if name not in unused}:
            rest[key] = used
    return rest


def bare_pattern(node: Json) -> str:
    """The start of its `pattern`, without escaped characters and classes."""
    return _ESCAPES_AND_CLASSES.sub("", text_at(node, "pattern")[:2000])


def place(path: str) -> str:
    """A path from `walk`, as a reader would name it."""
    return f"`{path.replace('/properties/', '/').strip('/').replace('/', '.')}`" if path else "the top level"


def dialect_of(schema: Json) -> str:
    named = text_at(schema, "$schema")
    return DEFAULT_DIALECT if named.removesuffix("#") in ("", DEFAULT_DIALECT) else named


def complaint(schema: Json, dialect: str) -> tuple[str, str] | None:
    """Where and how `schema` breaks `dialect`. None also for a dialect that is unknown."""
    modern = "draft-04" not in dialect and "draft-03" not in dialect
    if modern and all(_is_plainly_valid(node) for _, node in walk(schema)):
        return None
    from jsonschema import exceptions, validators

    kind = validators.validator_for({"$schema": dialect}, default=None)  # type: ignore[arg-type]
    error = exceptions.best_match(kind(kind.META_SCHEMA).iter_errors(schema)) if kind is not None else None
    return ("".join(f"/{part}" for part in error.absolute_path), error.message) if error else None


def _are_distinct(values: Any, fits: Callable[[Any], bool]) -> bool:
    return isinstance(values, list) and all(map(fits, values)) and len(set(values)) == len(values)


def _is_text(value: Any) -> bool:
    return isinstance(value, str)


def _is_schema(value: Any) -> bool:
    return isinstance(value, dict | bool)


# What every dialect since draft 6 accepts. Validating against a meta-schema takes a hundred times
# as long, so that is kept for the schemas that say anything else.
_PLAIN: dict[str, Callable[[Any], bool]] = {
    "type": lambda value: is_type(value) or (bool(value) and _are_distinct(value, is_type)),
    "required": lambda value: _are_distinct(value, _is_text),
    "enum": lambda value: (
        bool(value) and _are_distinct(value, lambda item: not isinstance(item, dict | list))
    ),
    "examples": lambda value: isinstance(value, list),
    **dict.fromkeys(("default", "const"), lambda _: True),
    **dict.fromkeys(("title", "description", "format", "pattern", "$ref", "$schema", "$comment"), _is_text),
    **dict.fromkeys(("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"), is_number),
    **dict.fromkeys(
        ("uniqueItems", "deprecated", "readOnly", "writeOnly"), lambda value: type(value) is bool
    ),
    **dict.fromkeys(
        ("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"),
        lambda value: type(value) is int and value >= 0,
    ),
    **dict.fromkeys(
        _LISTS, lambda value: isinstance(value, list) and bool(value) and all(map(_is_schema, value))
    ),
    **dict.fromkeys(_SINGLES, _is_schema),
    **dict.fromkeys(_MAPS, lambda value: isinstance(value, dict) and all(map(_is_schema, value.values()))),
}


def _is_plainly_valid(node: Json) -> bool:
    return all(_PLAIN[key](value) if key in _PLAIN else key.startswith("x-") for key, value in node.items())


class _TooComplex(Exception):
    pass


def mismatch(value: Any, schema: Json, counts: Callable[[Any], bool] | None = None) -> str | None:
    """How `value` breaks `schema`. None also where the schema is at fault, which other rules report.

    If it is given, only a validation error that `counts` is told.
    """
    from jsonschema import Draft202012Validator, validators
    from referencing import Registry

    base = validators.validator_for({"$schema": text_at(schema, "$schema")}, default=Draft202012Validator)
    left = _MAX_REFERENCES

    def reference(*arguments: Any) -> Iterator[Any]:
        nonlocal left
        if (left := left - 1) < 0:
            raise _TooComplex
        yield from base.VALIDATORS["$ref"](*arguments)

    # A server's regular expression could run for ever, so none is run.
    if '"patternProperties"' in json.dumps(schema):
        return None
    kind: Any = validators.extend(base, {"$ref": reference, "pattern": lambda *_: None})  # type: ignore[no-untyped-call]
    # The empty registry fetches nothing. Without `$schema`, no part falls back to the unbounded validator.
    plain = json.loads(json.dumps(schema).replace('"$schema": "', '"$comment": "'))
    try:
        error = next(
            filter(counts or (lambda _: True), kind(plain, registry=Registry()).iter_errors(value)), None
        )
    except Exception:  # A broken schema can raise anything.
        return None
    if error is None:
        return None
    return f"at {place('/'.join(map(str, error.absolute_path)))}, {one_line(error.message)}"
