"""Which successful results are failures in disguise."""

import pytest

from mcpbr_action.checks.observations import Exchange
from mcpbr_action.checks.outcomes import hides_failure


def answer(tool, text):
    body = {"content": [{"type": "text", "text": text}]}
    return Exchange(
        method="tools/call", params={"name": tool, "arguments": {"id": "A-17"}}, outcome="result", body=body
    )


@pytest.mark.parametrize(
    ("tool", "text"),
    [
        ("get_order", "Sorry, something went wrong while counting: no such table"),
        ("get_order", "I was unable to reach the database."),
        ("get_order", "There was an error while reading the ledger."),
        ("get_order", "Error counting invoices: timed out"),
        ("get_order", "[Errno 2] No such file or directory: 'prefs.json'"),
        ("get_order", "connect ECONNREFUSED 127.0.0.1:5432"),
        ("get_order", "sqlite3.OperationalError: database is locked"),
        ("get_order", '{"success": false, "reason": "locked", "orders": []}'),
        ("get_order", '{"isError": true, "message": "Timed out"}'),
        ("list_blog_posts", "Error: no connection"),
        ("get_terrain", "Error: no connection"),
        ("get_order", "We ran into a problem while looking that up."),
        ("get_order", "The inventory service is temporarily unavailable."),
        ("get_order", "The API key has expired."),
        ("get_order", "Cannot read properties of undefined (reading 'id')"),
        ("get_order", '{"statusCode": 503, "body": "No answer"}'),
        ("get_order", '{"error": "not found", "id": "A-17"}'),
        ("get_order", '{"result": "Error: no connection"}'),
        ("get_order", "Invalid id: use the form N-1."),
        ("check_stock", "Error: the connection to the database was refused"),
    ],
)
def test_a_failure(tool, text):
    assert hides_failure(answer(tool, text))


@pytest.mark.parametrize(
    ("tool", "text"),
    [
        ("search_notes", "Could not find any notes matching 'sample'."),
        ("search_notes", "Sorry, no notes match."),
        ("search_notes", "Error handling in Python: a guide"),
        ("get_job", '{"job": "nightly", "error": "disk quota exceeded"}'),
        ("get_job", '{"ok": true, "error": null}'),
        ("get_job", '{"id": "A-17", "status": "failed", "error": "disk full"}'),
        ("get_build", "Build failed: 3 tests"),
        ("get_ticket", "Ticket #12: the database is down"),
        ("get_service_status", "The payments service is down"),
        ("get_shipping", "Express service is not available for this postcode."),
        ("get_area_code", '{"code": 415}'),
        ("get_order", "The voucher has expired."),
        ("explain_status", "503 Service Unavailable: try later."),
        ("parse_iban", '{"valid": false, "error": "Too short"}'),
        ("check_syntax", "SyntaxError: unexpected token"),
        ("check_connection", "Connection refused"),
        ("getBuildLogs", "Error: no connection"),
        ("get_backend_health", '{"ok": false, "message": "In maintenance"}'),
    ],
)
def test_data_that_only_looks_like_one(tool, text):
    assert not hides_failure(answer(tool, text))
