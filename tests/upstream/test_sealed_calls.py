"""A pack's `calls` on a server that calls a web API."""

import yaml

from tests.support.project import command
from tests.support.web_apis import NotesApi
from tests.upstream.test_sealed_trials import create, files

ROSES = {"tool": "add_note", "arguments": {"heading": "Roses"}}
VARIABLES = {"NOTES_URL": "https://notes.example.com"}


def with_calls(root, calls, upstream, **keys):
    project = create(root, [], upstream)
    (root / "pack.yaml").write_text(yaml.safe_dump({"calls": calls, **keys}))
    return project


def reasons(run):
    return {task.instance_id: task.served.trials[0].reason for task in run.tasks}


def test_a_call_sees_its_own_requests_and_gets_its_own_replies(tmp_path):
    down = {"request": "GET /notes", "status": 503}
    calls = [
        {"id": "sent", **ROSES, "expect": {"request": "PUT /notes/*", "request_json": {"heading": "Roses"}}},
        {"id": "body", **ROSES, "expect": {"request": "PUT /notes/*", "request_json": {"heading": "Figs"}}},
        {
            "id": "before",
            "tool": "list_notes",
            "expect": {"regex": "Tulips", "request": "GET notes.example.com/notes?since=2*"},
        },
        {"id": "down", "tool": "list_notes", "replies": [down], "expect": {"is_error": True, "regex": "503"}},
        {"id": "other", "tool": "list_notes", "expect": {"request": "PUT /notes/*"}},
    ]
    listed = [{"request": "GET /notes", "body": {"notes": [{"heading": "Tulips"}]}}]
    found = reasons(with_calls(tmp_path, calls, "stand-in", replies=listed).run(None, environ=VARIABLES))
    assert found.pop("body") == "In the body of `PUT /notes/*`, `heading` is `Roses`, not `Figs`."
    assert found.pop("other").startswith(
        "The server did not send `PUT /notes/*`. It sent `GET [redacted]/notes?"
    )
    assert found == {"sent": "", "before": "", "down": ""}


def test_a_packs_calls_are_recorded_together_and_replayed(tmp_path):
    calls = [
        {"id": "add", **ROSES},
        {"id": "list", "tool": "list_notes", "expect": {"regex": "Tulips, Roses"}},
    ]
    project = with_calls(tmp_path, calls, "recordings")
    with NotesApi() as api:
        done = command("record", "-t", "add", cwd=tmp_path, NOTES_URL=api.url, NOTES_SECRET=NotesApi.SECRET)
    assert (done.returncode, len(files(project))) == (0, 1), done.stdout + done.stderr
    with_calls(tmp_path, [*calls, {"id": "logo", "tool": "measure_logo"}], "recordings")
    run = project.run(None, environ={"NOTES_URL": api.url})
    assert (run.summary.mcp.resolved, run.needs_recording) == (2, ["logo"])
