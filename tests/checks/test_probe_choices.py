"""Which tools the probe calls, and with what."""

import jsonschema
import pytest

from mcpbr_action.checks.observations import Observations
from mcpbr_action.checks.probe.arguments import bad_arguments, edge_arguments, good_arguments
from mcpbr_action.checks.rules import misleading_annotations
from mcpbr_action.checks.schemas import mismatch
from mcpbr_action.checks.tool_effects import why_not
from mcpbr_action.config.settings import ChecksConfig

READS = {"readOnlyHint": True, "openWorldHint": False}


@pytest.mark.parametrize(
    ("name", "hints", "called", "misleading"),
    [
        ("get_commit", READS, True, False),
        ("git_log", READS, True, False),
        ("get_update", READS, True, False),
        ("getOrCreateUser", READS, False, False),
        ("create_chart", READS, False, False),
        ("purge_orders", READS, False, True),
        ("notes-delete-page", READS, False, True),
        ("delete_note", {"destructiveHint": False}, False, True),
        ("create_note", {"destructiveHint": False}, False, False),
        ("search_web", {"readOnlyHint": True}, False, False),
        ("get_note", {"readOnlyHint": "true", "openWorldHint": False}, False, False),
        ("get_note", None, False, False),
    ],
)
def test_names_and_annotations(name, hints, called, misleading):
    tool = {"name": name, "annotations": hints}
    assert (why_not(tool, ChecksConfig()) is None) == called
    assert why_not(tool, ChecksConfig(call=[name])) is None
    assert bool(list(misleading_annotations.check.inspect(Observations(tools=[tool])))) == misleading


def taking(parameter):
    page = {"type": "object", "properties": {"size": {"type": "integer", "minimum": 5}}, "required": ["size"]}
    schema = {"type": "object", "properties": {"it": parameter}, "required": ["it"], "$defs": {"page": page}}
    return {"name": "get_it", "inputSchema": schema}


@pytest.mark.parametrize(
    "parameter",
    [
        {"type": "string", "minLength": 12},
        {"type": "string", "maxLength": 2},
        {"type": "string", "pattern": "^N-[0-9]$", "examples": ["N-1"]},
        {"type": "string", "format": "date"},
        {"type": "string", "enum": ["b", "a"]},
        {"type": "integer", "exclusiveMinimum": 10, "multipleOf": 5},
        {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1},
        {"type": "array", "items": {"$ref": "#/$defs/page"}, "minItems": 2},
        {"anyOf": [{"type": "null"}, {"$ref": "#/$defs/page"}]},
    ],
)
def test_good_arguments_fit_the_schema_and_bad_ones_do_not(parameter):
    tool = taking(parameter)
    judge = jsonschema.Draft202012Validator(tool["inputSchema"], format_checker=jsonschema.FormatChecker())
    good = good_arguments(tool, "/scratch", [])[0]
    judge.validate(good)
    assert {judge.is_valid(bad) for _, _, bad in bad_arguments(tool, good)} == {False}


@pytest.mark.parametrize(
    ("parameter", "values"),
    [
        ({"type": "string"}, [""]),
        ({"type": "string", "examples": ["r1"]}, ["", "unknown"]),
        ({"type": "string", "minLength": 1}, []),
        ({"type": "string", "format": "date"}, []),
        ({"enum": ["list", "delete", "count"]}, ["count"]),
        ({"anyOf": [{"type": "integer"}, {"type": "null"}]}, [0]),
        ({"type": "integer", "minimum": 1, "default": 20}, [1]),
        ({"type": "array", "items": {"type": "string"}}, [[]]),
        ({"type": "boolean"}, []),
    ],
)
def test_unusual_arguments_stay_within_the_schema(parameter, values):
    tool = taking(parameter)
    edges = edge_arguments(tool, good_arguments(tool, "/scratch", [])[0])
    assert [arguments["it"] for _, arguments in edges] == values


@pytest.mark.parametrize("name", ["path", "outputDir", "url", "host", "timeout_ms"])
def test_what_says_where_or_how_long_is_never_varied(name):
    tool = {"inputSchema": {"properties": {name: {"type": "string"}}}}
    assert edge_arguments(tool, {name: "given"}) == []


@pytest.mark.parametrize("name", ["profile", "direction", "security_group"])
def test_a_word_that_only_contains_file_or_uri_is_no_path_or_address(name):
    tool = {"inputSchema": {"properties": {name: {"type": "string"}}, "required": [name]}}
    assert good_arguments(tool, "/scratch", []) == [{name: "sample"}]


def test_a_schema_that_never_ends_is_cut_short():
    schema = {
        "type": "object",
        "properties": {name: {"$ref": "#"} for name in "abcdef"},
        "required": [*"abcdef"],
    }
    assert len(str(good_arguments({"inputSchema": schema}, "/scratch", []))) < 20_000


def test_an_output_schema_cannot_keep_the_check_busy():
    doubling = {str(level): {"allOf": [{"$ref": f"#/$defs/{level + 1}"}] * 2} for level in range(40)}
    assert mismatch({}, {"$ref": "#/$defs/0", "$defs": doubling | {"40": {}}}) is None
    assert mismatch("a" * 60 + "!", {"pattern": "^(a+)+$"}) is None
    assert "integer" in mismatch({"n": "1"}, {"properties": {"n": {"type": "integer"}}})
