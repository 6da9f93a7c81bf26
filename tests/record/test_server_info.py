from mcpbr_action.checks.definitions import tool_of
from mcpbr_action.record.server_info import ServerInfo

LOOKUP = {"name": "lookup", "description": "Looks a part up.", "inputSchema": {"type": "object"}}


def test_a_tool_keeps_its_hints_and_no_free_text_and_a_model_sees_neither():
    given = {"readOnlyHint": True, "destructiveHint": "no", "title": "A secret", "own": [[[]]]}
    plain, annotated = tool_of(LOOKUP), tool_of(LOOKUP | {"annotations": given})
    assert annotated.model_dump() == plain.model_dump() | {"annotations": {"readOnlyHint": True}}
    assert annotated.definition() == plain.model_dump()
    assert ServerInfo(tools=[annotated]).tool_tokens == ServerInfo(tools=[plain]).tool_tokens
