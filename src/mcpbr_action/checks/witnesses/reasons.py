"""Why a new schema refuses a call, from the validator's errors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from jsonschema import ValidationError

from mcpbr_action.checks.witnesses.examples import UNLISTED
from mcpbr_action.util.json_data import compact_json, is_number

_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", list: "array", dict: "object"}


@dataclass(frozen=True)
class Reason:
    name: str
    """The parameter, such as `filter.labels[]`. Empty for the call as a whole."""
    keyword: str
    detail: str = ""
    """The type or value that is lost, or what the keyword now says."""
    unlisted: str = field(default="", compare=False)
    """The value as JSON, if an `enum` refuses it, in whichever branch."""


def reasons(errors: Sequence[ValidationError]) -> Iterator[Reason]:
    mistyped = [error.absolute_path for error in errors if error.validator == "type"]
    for error in errors:
        if error.validator == "type" or error.absolute_path not in mistyped:
            yield from _reasons(error)


def _reasons(error: ValidationError) -> Iterator[Reason]:
    keyword, rule, name = str(error.validator), error.validator_value, _name(error.absolute_path)
    if "propertyNames" in error.relative_schema_path:
        yield Reason(name, "propertyNames")
    elif keyword in ("anyOf", "oneOf"):
        yield from _of_a_union(error, name) if error.context else [Reason(name, "oneOf")]
    elif keyword == "type":
        yield Reason(name, keyword, _TYPES.get(type(error.instance), "null"))
    elif keyword == "enum":
        yield Reason(name, keyword, compact_json(error.instance), compact_json(error.instance))
    elif keyword == "not" and not rule:
        yield Reason(name, "removed")
    elif keyword == "dependentSchemas":
        yield Reason(name, keyword, error.message)
    elif keyword == "pattern":
        yield Reason(name, keyword, str(rule))
    elif keyword == "required" and {"then", "else"} & {*error.relative_schema_path}:
        yield Reason(name, "required in some calls")
    else:
        yield Reason(name, keyword, compact_json(rule) if is_number(rule) else "")


def _of_a_union(error: ValidationError, name: str) -> Iterator[Reason]:
    branches: dict[Any, list[ValidationError]] = {}
    for each in error.context or ():
        branches.setdefault(each.relative_schema_path[0], []).append(each)
    found = [list(reasons(errors)) for errors in branches.values()]
    unlisted = next((r.unlisted for each in found for r in each if r.name == name and r.unlisted), "")
    for reason in _no_branch(found, name):
        yield replace(reason, unlisted=unlisted) if reason.name == name else reason


def _no_branch(found: list[list[Reason]], name: str) -> Iterator[Reason]:
    """What stops the branch that the caller meant, or else that none fits."""
    typed = [each for each in found if not any((r.name, r.keyword) == (name, "type") for r in each)]
    tagged = [each for each in typed if all(reason.keyword != "enum" for reason in each)]
    left = tagged or typed or found
    if shared := [reason for reason in left[0] if all(reason in each for each in left)]:
        yield from shared
    elif all(reason.keyword == "required" for each in left for reason in each):
        needs = (" and ".join(f"`{reason.name}`" for reason in each) for each in left)
        yield Reason(name, "needs", ", or ".join(sorted(set(needs))))
    else:
        yield from min(left, key=len)


def _name(path: Sequence[str | int]) -> str:
    steps = (
        "[]" if isinstance(each, int) else ".*" if each.startswith(UNLISTED) else f".{each}" for each in path
    )
    return "".join(steps).removeprefix(".")
