"""Which results say by their flag or their structure that the call failed."""

import pytest

from mcpbr_action.checks.call_failure import call_failed
from mcpbr_action.record.messages import text_block
from mcpbr_action.record.transcript import ToolResult

ARGUMENTS = {"id": "A-17"}


@pytest.mark.parametrize(
    "text",
    [
        '{"success": false}',
        '{"success": false, "reason": "locked", "orders": []}',
        '{"success": false, "error": "Kaputt", "elapsed_ms": 3, "source": "cache"}',
        '{"ok": false, "error": "channel_not_found"}',
        '{"isError": true, "message": "Timed out"}',
        '{"error": {"code": 7, "message": "Nein"}}',
        '{"error": "not found", "id": "A-17"}',
        '{"success": false, "error": "", "order": "A-17"}',
        '{"status": "error", "message": "All is well"}',
        '{"statusCode": 503, "body": "No answer"}',
        '{"object": "error", "status": 401, "code": "unauthorized", "message": "No", "request_id": "1"}',
        '{"data": null, "errors": [{"message": "No such field"}]}',
        '{"result": {"success": false}}',
        '[{"error": "No such table"}]',
        "{'success': False, 'error': 'No such table'}",
    ],
)
def test_a_report_of_failure(text):
    assert call_failed(ToolResult.of(text), ARGUMENTS)


@pytest.mark.parametrize(
    "text",
    [
        "Error: no such table",
        '{"result": "Error: no such table"}',
        '{"ok": true, "error": null}',
        '{"success": true, "status": "error"}',
        '{"error": false, "message": "Saved"}',
        '{"job": "nightly", "error": "disk quota exceeded"}',
        '{"id": "A-17", "status": "failed", "error": "disk full"}',
        '{"id": "A-17", "success": false, "error": "disk full", "runner": "linux"}',
        '{"success": false, "exit_code": 1, "stdout": "2 tests failed"}',
        '{"data": {"order": 4}, "errors": [{"message": "One field is missing"}]}',
        '{"valid": false, "error": "Too short"}',
        '{"code": 415}',
        '{"id": "A-17", "status": "error"}',
        '{"link": "A-17", "ok": false, "status": 404}',
        '[{"error": "Timed out", "timestamp": 4}]',
        "[]",
        "{1, 2}",
        pytest.param("[" * 50_000, id="nested"),
    ],
)
def test_data_and_mere_words(text):
    assert not call_failed(ToolResult.of(text), ARGUMENTS)


def test_the_flag_needs_no_words():
    assert call_failed(ToolResult.of("Done.", is_error=True))


def test_prose_beside_a_report_changes_nothing_but_data_does():
    report = text_block('{"error": "Gone"}')
    assert call_failed(ToolResult(content=[report, text_block("See the manual.")]))
    assert not call_failed(ToolResult(content=[report, text_block('{"order": 4}')]))
