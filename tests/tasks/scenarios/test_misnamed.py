"""Rubrics held against a server's tools."""

import json

import pytest

from mcpbr_action.record.server_info import Tool
from tests.tasks.projects import load

STATE = {"anyOf": [{"type": "string", "enum": ["open", "closed"]}, {"type": "null"}]}
SEARCH = {
    "properties": {
        "query": {"type": "string"},
        "state": STATE,
        "page": {"enum": [1, 2]},
        "filters": {"type": "array", "items": {"$ref": "#/$defs/Filter"}},
        "extra": {"type": "object"},
    },
    "$defs": {"Filter": {"allOf": [{"properties": {"field": {}}}, {"properties": {"state": STATE}}]}},
}
TOOLS = [
    Tool(name="search_notes", input_schema=SEARCH),
    Tool(name="delete_note", input_schema={"properties": {"id": {}}}),
    Tool(name="ping", input_schema={"type": "object", "properties": {}}),
    Tool(name="proxy", input_schema={"type": "object"}),
]


def mistakes(root, check, tools=TOOLS):
    (root / "pack.yaml").write_text(
        f"scenarios:\n- id: a\n  prompt: Go\n  rubric:\n  - {json.dumps(check)}\n"
    )
    [task] = load(root, scenarios=["pack.yaml"]).tasks
    return task.misnamed(tools)


def search(**options):
    return {"must_call": "search_notes", **options}


@pytest.mark.parametrize(
    ("check", "wrong", "nearest"),
    [
        ({"must_call": "serch_notes"}, "`must_call: serch_notes`", "search_notes"),
        ({"must_call": "mcp__notes__search_notes"}, "matches no tool", "search_notes"),
        ({"must_not_call": "delte_*"}, "`must_not_call: delte_*`", "delete_note"),
        (search(after="Ping"), "`after: Ping`", "ping"),
        (search(arguments={"qeury": "a"}), "no argument `qeury`", "query"),
        (search(arguments_regex={"stat": "^o"}, allow_error=True), "no argument `stat`", "state"),
        ({"must_not_call": "*_note", "arguments": {"ids": 1}}, "no argument `ids`", "id"),
        (search(arguments={"filters": [{"feild": "a"}]}), "no argument `filters[].feild`", "field"),
        (search(arguments={"filters": [{"state": "opne"}]}), "`opne` for `filters[].state`", "open"),
    ],
)
def test_a_mistake_is_placed_and_the_nearest_name_offered(tmp_path, check, wrong, nearest):
    [said] = mistakes(tmp_path, check)
    assert said.startswith("pack.yaml:5: ") and wrong in said and said.endswith(f"is `{nearest}`.")


@pytest.mark.parametrize(
    "check",
    [
        search(after="p*", arguments={"state": "open", "page": 2, "extra": {"any": "thing"}}),
        search(arguments={"state": "lost"}, allow_error=True),
        search(arguments_regex={"state": "^o"}),
        {"must_not_call": "*_note*", "arguments": {"id": 1}},
        {"must_call": "proxy", "arguments": {"any": "thing"}},
        {"output_regex": "serch_notes"},
    ],
)
def test_a_check_that_fits_the_server(tmp_path, check):
    assert mistakes(tmp_path, check) == []


def test_where_there_is_nothing_to_suggest(tmp_path):
    assert mistakes(tmp_path, {"must_call": "ping", "arguments": {"a": 1}}) == [
        "pack.yaml:5: `ping` has no argument `a`."
    ]
    assert mistakes(tmp_path, {"must_call": "*"}, []) == [
        "pack.yaml:5: `must_call: *` matches no tool of the server."
    ]
