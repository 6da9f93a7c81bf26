"""Another service's error, which a tool passes on as its result."""

import json

import pytest

from mcpbr_action.checks.call_failure import call_failed
from mcpbr_action.record.transcript import ToolResult


@pytest.mark.parametrize(
    ("reply", "failed"),
    [
        ({"jsonrpc": "2.0", "id": 4, "error": {"code": -32000, "message": "Header not found."}}, True),
        ({"jsonrpc": "2.0", "id": 4, "result": "0x10", "error": None}, False),
        ({"error": "invalid_grant", "error_description": "The token has expired."}, True),
        ({"type": "error", "error": {"type": "overloaded", "message": "Try later."}}, True),
        ({"type": "error", "error": "Disk full.", "host": "db-2"}, False),
        ({"type": "about:blank", "title": "Bad Gateway", "status": 502, "instance": "/orders/7"}, True),
        ({"type": "build", "title": "Nightly", "status": "error"}, False),
        ({"code": 503, "msg": "Busy."}, True),
        ({"code": 200, "msg": "Done."}, False),
    ],
)
def test_it_is_a_failure_and_a_record_like_it_is_none(reply, failed):
    assert call_failed(ToolResult.of(json.dumps(reply))) is failed
