"""What there is in a tool's schemas for a client to mind."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from mcpbr_action.checks import schemas
from mcpbr_action.checks.clients import codex, malformed
from mcpbr_action.checks.clients.objections import objections
from mcpbr_action.checks.clients.profile import Trait
from mcpbr_action.checks.clients.rewrites import without_nulls
from mcpbr_action.checks.definitions import Definition
from mcpbr_action.checks.rule import Hit, Hits
from mcpbr_action.record.run import Severity
from mcpbr_action.util.json_data import Json, compact_json, mapping_at, text_at
from mcpbr_action.util.json_schema import required_of, resolve, types_of
from mcpbr_action.util.text import one_line, plural

_LEGAL_KEY = re.compile(r"[A-Za-z0-9_.-]{1,64}")
_LOOKAROUND = re.compile(r"\(\?<?[=!]")
_TELLS_THE_TYPE = {"type", "$ref", "enum", "const", "properties", "items", *schemas.UNIONS}
# These add demands to a value whose type is given elsewhere.
_CONDITION = re.compile(r"(?<!/properties)/(?:if|then|else|not|dependentSchemas|allOf)(?:/|$)")
_SET_APART = re.compile(r"(?<!/properties)/(?:\$defs|definitions|prefixItems|dependentSchemas)/")
# Codex adds types and `items`, but never enough to bring a schema of this size to its limit.
_SMALL = codex.MOST_BYTES // 4


def refused_inputs(tool: Definition) -> Hits:
    """What is valid JSON Schema, and is refused all the same."""
    if isinstance(tool.raw.get("inputSchema"), dict):
        yield from _at_the_top(tool)
    for path, node in tool.used_nodes:
        yield from _in_a_node(tool, path, node)
    if tool.dialect != schemas.DEFAULT_DIALECT and not tool.complaint and (found := _not_2020(tool)):
        message = (
            f"At {schemas.place(found[0])}, its schema is valid only in the older dialect that it names."
        )
        fix = "Write it as draft 2020-12 allows. For a tuple, give `items` one schema, and bound the length."
        yield _hit(tool, "dialect", message, fix, found[1], Trait.NOT_2020, *_tuples(tool))
    if looping := _required_loop(tool):
        message = f"`{looping}` requires a value of its own kind, without end."
        yield _hit(tool, "loop", message, "Make one step optional.", {"$ref": looping}, Trait.REQUIRED_LOOP)


def invalid_input(tool: Definition) -> Hits:
    if not tool.complaint:
        return
    undeclared = tool.dialect == schemas.DEFAULT_DIALECT
    traits = {
        Trait.NOT_2020: undeclared or _not_2020(tool),
        Trait.NOT_2020_UNDECLARED: undeclared and schemas.complaint(without_nulls(tool.schema), tool.dialect),
        Trait.MISTYPED_TOP: malformed.has_mistyped_top(tool.schema),
        Trait.MISTYPED_KEYWORD: any(
            malformed.has_mistyped_keyword(node) for _, node in codex.read(tool.schema)
        ),
        Trait.INVALID: schemas.complaint(tool.schema, schemas.DRAFT_7),
    }
    yield invalid(tool, "inputSchema", tool.complaint, *_those(traits), *_tuples(tool))


def invalid(tool: Definition, key: str, complaint: tuple[str, str], *traits: Trait) -> Hit:
    schema, (path, problem) = mapping_at(tool.raw, key), complaint
    older = not text_at(schema, "$schema") and not schemas.complaint(schema, schemas.DRAFT_7)
    message = (
        f"`{key}` is valid only as draft-07, but has no `$schema` to say so."
        if older
        else f"`{key}` is invalid at {schemas.place(path)}: {one_line(problem)}."
    )
    severity: Severity = "warning" if older else "error"
    evidence = f"{key}{path}: {problem}"
    return Hit(message, tool.name, evidence, key, severity, objections=objections(*traits), general=True)


def refused_output(tool: Definition) -> Hits:
    if not isinstance(schema := tool.raw.get("outputSchema"), dict):
        return
    if schema.get("type") != "object":
        message = 'Its output schema lacks `"type": "object"` at the top level.'
        yield _hit(tool, "", message, "Wrap the result in an object.", schema, Trait.OUTPUT_NOT_OBJECT)
    if malformed.has_mistyped_top(schema):
        message = "`properties` or `required` in its output schema has the wrong type."
        fix = "Make `properties` an object of objects and `required` a list of names, or leave them out."
        yield _hit(tool, "/", message, fix, schema, Trait.MISTYPED_OUTPUT)
    for name, node in mapping_at(schema, "properties").items():
        if isinstance(node, bool):
            message = f"The schema of `{name}` in its output is `{compact_json(node)}`."
            fix = "Write an object there. `{}` allows any value."
            yield _hit(tool, name, message, fix, {name: node}, Trait.BOOLEAN_OUTPUT)


def altered_input(tool: Definition) -> Hits:
    schema = tool.schema
    if codex.size(schema) > _SMALL and (size := codex.size(codex.reduced(schema))) > codex.MOST_BYTES:
        yield Hit(
            f"Its input schema takes {size:,} bytes, and the limit is {codex.MOST_BYTES:,}.",
            tool.name,
            subject="size",
            fix="Shorten the parameters' descriptions, move some into the tool's own, or split the tool.",
            objections=objections(Trait.LARGE_SCHEMA, size=size),
        )
    if conditions := {key: schema[key] for key in ("if", "not") if key in schema}:
        message = "Its input schema has a condition at the top level."
        yield _hit(
            tool, "condition", message, "Say it in the description too.", conditions, Trait.ROOT_CONDITION
        )
    if not tool.parameters and mapping_at(schema, "additionalProperties"):
        message = "It takes its arguments through `additionalProperties` alone."
        yield _hit(tool, "open", message, "Take them in one named parameter.", schema, Trait.ONLY_ADDITIONAL)


def unsaid_constraints(tools: Sequence[Definition]) -> Hits:
    """Most servers have them in most tools, so they are told once."""
    if bounded := [tool.name for tool in tools if any(map(_is_constrained, tool.parameters.values()))]:
        yield Hit(
            f"A default, bound, pattern or format is only in the schema in {plural(len(bounded), 'tool')}.",
            evidence=", ".join(bounded),
            subject="constraints",
            severity="note",
            fix="Repeat those that matter in the parameter's description.",
            objections=objections(Trait.CONSTRAINTS),
        )


def named_dialects(tools: Sequence[Definition]) -> Hits:
    if naming := [tool.name for tool in tools if "/2020-12/" in text_at(tool.schema, "$schema")]:
        yield Hit(
            f"`$schema` names draft 2020-12 in {plural(len(naming), 'tool')}, which older releases refused.",
            evidence=", ".join(naming),
            subject="$schema",
            severity="note",
            fix="Leave `$schema` out. That dialect is the protocol's default.",
            objections=objections(Trait.NAMES_2020),
        )


def _is_constrained(node: Json) -> bool:
    """By something that its description does not repeat."""
    said = text_at(node, "description").lower()
    values = (str(node[key]).lower() for key in node.keys() & schemas.CONSTRAINTS if node[key])
    return any(value not in said for value in values)


def _those(holding: Mapping[Trait, object]) -> list[Trait]:
    return [trait for trait, holds in holding.items() if holds]


def _hit(tool: Definition, subject: str, message: str, fix: str, shown: Any, *traits: Trait) -> Hit:
    return Hit(
        message, tool.name, compact_json(shown), subject, "warning", fix, objections=objections(*traits)
    )


def _at_the_top(tool: Definition) -> Hits:
    schema = tool.schema
    union = next((key for key in schemas.UNIONS if key in schema), None)
    if (untyped := schema.get("type") != "object") or union:
        traits = _those({Trait.ROOT_NOT_OBJECT: untyped, Trait.ROOT_UNION: union})
        fault = 'lacks `"type": "object"`' if untyped else f"has `{union}`"
        message = f"Its input schema {fault} at the top level."
        yield Hit(message, tool.name, compact_json(schema), objections=objections(*traits), general=untyped)
    elif "properties" not in schema:
        message, fix = "Its input schema has no `properties`.", 'Add `"properties": {}`.'
        yield _hit(tool, "/properties", message, fix, schema, Trait.NO_PROPERTIES)
    if choice := next((key for key in ("enum", "const", "not") if key in schema), None):
        message = f"Its input schema has `{choice}` at the top level."
        yield _hit(tool, f"/{choice}", message, "Move it into a property.", schema, Trait.ROOT_CHOICE)
    for name in tool.parameters:
        if not _LEGAL_KEY.fullmatch(name):
            message = f"The parameter name `{name}` must be 1 to 64 letters, digits, `_`, `-` or `.`."
            minded = objections(Trait.ODD_PARAMETER_NAME)
            yield Hit(message, tool.name, ascii(name), name, fix="Rename the parameter.", objections=minded)


def _in_a_node(tool: Definition, path: str, node: Json) -> Hits:
    kinds = types_of(node)
    if "array" in kinds and node.get("items", False) is False:
        in_place = node["type"] == "array" and not _SET_APART.search(path)
        if traits := _those({Trait.NO_ITEMS: "items" not in node, Trait.NO_ITEMS_IN_PLACE: in_place}):
            message = f"The array at {schemas.place(path)} has no schema in `items`."
            yield _hit(tool, path, message, "Say in `items` what the items are.", node, *traits)
    if isinstance(choices := node.get("enum"), list):
        yield from _in_choices(tool, path, node, choices)
    if "pattern" in node and _LOOKAROUND.search(schemas.bare_pattern(node)):
        message = (
            f"The `pattern` of {schemas.place(path)} looks ahead or behind, as that of Zod's `email()` does."
        )
        fix = "Use a plainer pattern, and check the rest in the handler."
        yield _hit(tool, f"{path}/pattern", message, fix, node, Trait.LOOKAROUND)
    if "object" in kinds and not _CONDITION.search(path):
        for name, inner in mapping_at(node, "properties").items():
            untyped = inner is True or (isinstance(inner, dict) and inner.keys().isdisjoint(_TELLS_THE_TYPE))
            boolean = isinstance(inner, bool) and not path
            if traits := _those({Trait.BOOLEAN_PARAMETER: boolean, Trait.UNTYPED: untyped}):
                where, fix = f"{path}/properties/{name}", "Give it a `type`, or list its types in `anyOf`."
                yield _hit(tool, where, f"{schemas.place(where)} has no type.", fix, {name: inner}, *traits)


def _in_choices(tool: Definition, path: str, node: Json, choices: list[Any]) -> Hits:
    if "" in choices:
        message = f"The `enum` of {schemas.place(path)} holds an empty string."
        fix = "Take it out, and let the parameter be left out instead."
        yield _hit(tool, f"{path}/enum/empty", message, fix, node, Trait.EMPTY_CHOICE)
    if any(isinstance(choice, int | float) for choice in choices):
        message = f"The `enum` of {schemas.place(path)} holds values that are not strings."
        fix = "Use strings, or give a `type` with bounds and name the values in the description."
        traits = _those({Trait.CHOICE_NOT_TEXT: True, Trait.UNTYPED_CHOICE: "type" not in node})
        yield _hit(tool, f"{path}/enum", message, fix, node, *traits)


def _not_2020(tool: Definition) -> tuple[str, str] | None:
    return schemas.complaint(tool.schema, schemas.DEFAULT_DIALECT)


def _tuples(tool: Definition) -> list[Trait]:
    return _those(
        {Trait.LIST_OF_ITEMS: any(isinstance(node.get("items"), list) for _, node in tool.used_nodes)}
    )


def _required_loop(tool: Definition) -> str | None:
    """A reference on the way to such a loop: what is left when all that ends is taken away."""
    targets = {target for _, node in tool.used_nodes if (target := text_at(node, "$ref")).startswith("#")}
    needs = {target: _required_references(resolve(tool.schema, target)) for target in targets}
    while ending := [target for target, needed in needs.items() if needs.keys().isdisjoint(needed)]:
        for target in ending:
            del needs[target]
    return min(needs, default=None)


def _required_references(schema: Any) -> set[str]:
    waiting = [schema]
    for node in waiting:
        if given := mapping_at(node, "properties"):
            waiting += [given.get(name) for name in set(required_of(node))]
    return {text_at(node, "$ref") for node in waiting[1:]}
