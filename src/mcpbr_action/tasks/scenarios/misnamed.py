"""What a rubric names and the server lacks. Such a check can never pass, or never fail."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from mcpbr_action.checks.input_changes import lacks
from mcpbr_action.checks.witnesses.plain import allows, declared, forms, parts, plain
from mcpbr_action.record.base import Location
from mcpbr_action.record.server_info import Tool
from mcpbr_action.tasks.scenarios.calls import Call
from mcpbr_action.tasks.scenarios.pack import Expectation
from mcpbr_action.tasks.scenarios.verifier import matches
from mcpbr_action.util.json_data import Json
from mcpbr_action.util.validation import suggest


def misnamed(rubric: Sequence[tuple[Expectation, Location]], tools: Sequence[Tool]) -> list[str]:
    return [
        f"{location.path}:{location.line}: {mistake}".rstrip()
        for check, location in rubric
        for each in check.single_checks
        for mistake in _mistakes(each, tools)
    ]


def misnamed_call(call: Call, location: Location, tools: Sequence[Tool]) -> list[str]:
    """Making it shows a missing tool or a refused value, but a server may ignore a misspelt argument."""
    if call.expect.is_error is not False or all(tool.name != call.tool for tool in tools):
        return []
    return misnamed(
        [(Expectation(must_call=call.tool, arguments=call.arguments, allow_error=True), location)], tools
    )


def _mistakes(check: Expectation, tools: Sequence[Tool]) -> Iterator[str]:
    names = [tool.name for tool in tools]
    for key in ("must_call", "must_not_call", "after"):
        if (pattern := getattr(check, key)) and not any(matches(pattern, name) for name in names):
            yield f"`{key}: {pattern}` matches no tool of the server. {suggest(pattern, names)}"
    named = check.must_call or check.must_not_call
    schemas = [tool.input_schema for tool in tools if named and matches(named, tool.name)]
    nodes = [plain(schema) for schema in schemas]
    # A schema that says nothing of its parameters may take any.
    if all(
        "properties" in schema or node.keys() - {"type"} for schema, node in zip(schemas, nodes, strict=True)
    ):
        given = dict.fromkeys(check.arguments_regex) | check.arguments
        # A call that is meant to be refused may well have a value that the schema forbids.
        yield from (f"`{named}` {each}" for each in _arguments(given, nodes, "", check.allow_error))


def _arguments(
    given: Mapping[str, Any], nodes: Sequence[Json], prefix: str, any_value: bool
) -> Iterator[str]:
    for key, value in given.items():
        if lacks(nodes, key, nested=bool(prefix)):
            yield f"has no argument `{prefix}{key}`. {suggest(key, declared(parts(nodes)))}"
        elif inner := [node["properties"][key] for node in parts(nodes) if key in declared([node])]:
            yield from _value(value, inner, prefix + key, any_value)


def _value(value: Any, nodes: Sequence[Json], name: str, any_value: bool) -> Iterator[str]:
    if isinstance(value, dict):
        yield from _arguments(value, nodes, f"{name}.", any_value)
    elif isinstance(value, list):
        items = [node["items"] for node in parts(nodes) if "items" in node and "prefixItems" not in node]
        for each in value:
            yield from _value(each, items, f"{name}[]", any_value)
    elif isinstance(value, str) and not any_value and (choices := _choices(nodes)) and value not in choices:
        yield f"does not take `{value}` for `{name}`. {suggest(value, choices)}"


def _choices(nodes: Sequence[Json]) -> list[str]:
    """Empty unless it takes only listed texts: a pack's `1` or `true` may stand for another type."""
    choices: list[Any] = []
    for form in (form for node in nodes for form in forms([node])):
        if listed := next((node["enum"].values for node in form if "enum" in node), None):
            choices += [each for each in listed if each is not None]
        elif any(allows(form, kind) for kind in ("string", "integer", "boolean")):
            return []
    return choices if all(isinstance(each, str) for each in choices) else []
