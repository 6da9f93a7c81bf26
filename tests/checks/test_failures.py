"""Which successful results are failures in disguise."""

import pytest

from mcpbr_action.checks.failures import hides_failure
from mcpbr_action.core.observations import Exchange


def answer(tool, text):
    body = {"content": [{"type": "text", "text": text}]}
    return Exchange(method="tools/call", params={"name": tool}, outcome="result", body=body)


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
        ("getBuildLogs", "Error: no connection"),
        ("get_backend_health", '{"ok": false, "message": "In maintenance"}'),
    ],
)
def test_data_that_only_looks_like_one(tool, text):
    assert not hides_failure(answer(tool, text))
