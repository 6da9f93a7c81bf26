"""Which tools are swept once for each value of an argument."""

from mcpbr_action.checks.sweep.markers import Markers
from mcpbr_action.checks.sweep.operations import operation_reads, operations

TEXT = {"type": "string"}


def tool(properties, *required):
    schema = {"type": "object", "properties": properties, "required": list(required)}
    return {"name": "ticket", "inputSchema": schema}


def test_each_value_of_a_required_action_is_an_operation():
    found = operations(tool({"id": TEXT, "action": {"enum": ["list", "delete"]}}, "action"))
    assert {label: Markers(each).least() for label, each in found.items()} == {
        "action=list": {"action": "list"},
        "action=delete": {"action": "delete"},
    }
    assert [operation_reads(*each) for each in found.items()] == [True, False]


def test_an_optional_action_can_be_left_out_too():
    found = operations(tool({"id": TEXT, "mode": {"anyOf": [{"const": "fast"}, {"type": "null"}]}}))
    assert list(found) == ["", "mode=fast"]
    assert Markers(found[""]).optional == ["id"]


def test_each_branch_of_a_union_keeps_its_own_arguments():
    branches = [
        tool({"op": {"const": "add"}, "title": TEXT}, "op", "title")["inputSchema"],
        tool({"op": {"const": "drop"}, "id": TEXT}, "op", "id")["inputSchema"],
    ]
    found = operations({"name": "ticket", "inputSchema": {"type": "object", "oneOf": branches}})
    assert [Markers(each).required for each in found.values()] == [["op", "title"], ["op", "id"]]


def test_other_choices_and_free_text_make_no_operations():
    plain = tool({"merge_method": {"enum": ["squash", "rebase"]}, "command": TEXT}, "command")
    assert operations(plain) == {"": plain}
