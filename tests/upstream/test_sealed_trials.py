"""Whole runs with `upstream`, of a server that calls a web API."""

import hashlib
import json
import shutil
import subprocess

import pytest
import yaml

from mcpbr_action.demo.scripted_model import ScriptedModel, call, say
from mcpbr_action.record.store import read_transcript
from mcpbr_action.util.errors import UsageError
from tests.support.act import ROOT
from tests.support.project import Example, command
from tests.support.web_apis import NotesApi

CALLS = {
    "Add Roses.": [("list_notes", {}), ("add_note", {"heading": "Roses"}), ("list_notes", {})],
    "Measure the logo.": [("measure_logo", {})],
    "List the notes.": [("list_notes", {})],
}
ADD = {
    "id": "add",
    "prompt": "Add Roses.",
    "rubric": [{"output_regex": r"^Tulips / Added\. / Tulips, Roses$"}],
}
LOGO = {
    "id": "logo",
    "prompt": "Measure the logo.",
    "rubric": [{"output_regex": hashlib.sha256(NotesApi.LOGO).hexdigest()[:8]}],
}


def policy(request):
    if steps := CALLS[request.prompt][len(request.results) :]:
        return call(request.tool(steps[0][0]), steps[0][1])
    return say(" / ".join(request.results))


def create(root, scenarios, upstream="recordings"):
    root.mkdir(exist_ok=True)
    shutil.copy(ROOT / "tests/support/servers/notebook.py", root / "server.py")
    env = {"NOTES_URL": "${NOTES_URL}", "NOTES_SECRET": "${NOTES_SECRET}"}
    server = {
        "command": "python3",
        "args": ["server.py"],
        "env": env,
        "network": "none",
        "upstream": upstream,
    }
    config = {"mcp_server": server, "scenarios": ["pack.yaml"], "checks": False}
    (root / "mcpbr.yaml").write_text(yaml.safe_dump(config))
    (root / "pack.yaml").write_text(yaml.safe_dump({"scenarios": scenarios}))
    return Example(root)


def record(project, api, model, *flags, secret=NotesApi.SECRET):
    return command(
        "record", *flags, cwd=project.root, NOTES_URL=api.url, NOTES_SECRET=secret, **model.environ
    )


def files(project):
    return {path.name: path.read_text() for path in (project.root / "recordings").iterdir()}


def outcomes(run):
    return {task.instance_id: [trial.outcome for trial in task.served.trials] for task in run.tasks}


@pytest.fixture
def model():
    with ScriptedModel(policy) as scripted:
        yield scripted


@pytest.fixture(scope="module")
def recorded(tmp_path_factory, runner_image):
    project = create(tmp_path_factory.mktemp("recorded"), [ADD, LOGO])
    with NotesApi() as api, ScriptedModel(policy) as model:
        done = record(project, api, model)
    assert done.returncode == 0, done.stdout + done.stderr
    assert [note["heading"] for note in api.notes] == ["Tulips", "Roses"]
    assert api.heard.count("GET /notes") == 2
    return project, done.stdout


@pytest.fixture
def project(recorded, tmp_path):
    return Example(shutil.copytree(recorded[0].root, tmp_path / "project"))


def test_record_saves_no_credential_and_says_what_it_saved(recorded):
    project, said = recorded
    saved = files(project)
    assert saved.keys() == {"add.har", "logo.har"}
    for secret in (NotesApi.SECRET, NotesApi.TOKEN, NotesApi.COOKIE, "127.0.0.1", "theme=dark"):
        assert secret not in json.dumps(saved) + said
    assert "https://notes.example.com/oauth/token" in saved["add.har"]
    assert "Saved recordings/add.har: 4 requests." in said
    assert "1 email address: gardener@example.org" in said
    assert "1 binary file" in said
    assert {path.name for path in project.root.iterdir()} == {
        "mcpbr.yaml",
        "pack.yaml",
        "server.py",
        "recordings",
    }


def test_each_trial_starts_afresh_with_no_account_and_then_replays_with_no_key(project, model):
    first = project.run(model, "--mcp-only", "--trials=2", out="main")
    assert outcomes(first) == {"add": ["passed", "passed"], "logo": ["passed", "passed"]}
    sent = read_transcript(project.root / "main", first.tasks[0].served.trials[0]).requests
    assert [(each.call, each.method, each.status) for each in sent] == [
        (0, "POST", 200),
        (0, "GET", 200),
        (1, "PUT", 201),
        (2, "GET", 200),
    ]
    assert (sent[2].body, sent[2].answered_by) == ('{"heading": "Roses"}', "recording")

    fork = project.run(None, "--mcp-only", "--baseline-results=main", key_withheld=True)
    assert (fork.verdict, fork.complete, fork.summary.spent) == ("pass", True, 0)
    assert all(trial.recorded for trial in fork.trials("mcp"))


def test_a_new_request_is_neither_a_pass_nor_a_regression(project, model):
    project.edit_server("days=7", "days=30")
    run = project.run(model, "--mcp-only")
    assert outcomes(run) == {"add": ["skipped"], "logo": ["passed"]}
    assert (run.verdict, project.results()["needs_recording"]) == ("pass", ["add"])
    summary = (project.root / "out/summary.md").read_text()
    assert "Partial result: 1 task needs recording" in summary
    assert "`mcpbr-action record -t add`" in summary
    assert sum("Add Roses." in json.dumps(request) for request in model.requests) == 1


def test_the_base_is_answered_from_the_changes_recordings(project, model):
    project.configure({"upstream": "stand-in"})
    for git in (["init", "-q"], ["add", "server.py", "mcpbr.yaml", "pack.yaml"], ["commit", "-qm", "Base"]):
        subprocess.run(
            ["git", "-c", "user.name=a", "-c", "user.email=a@example.org", *git], cwd=project.root, check=True
        )
    project.configure({"upstream": "recordings"})
    project.edit_server("hexdigest()[:8]", "hexdigest()[8:16]")
    run = project.run(model, "--mcp-only", "--task=logo", "--against=HEAD")
    assert run.regressions == ["logo"]
    assert {trial.outcome for trial in run.trials("control")} == {"passed"}


def test_a_failed_record_leaves_the_recordings_as_they_were(project, model):
    lenient = LOGO | {"rubric": [{"max_calls": 5}]}
    create(project.root, [ADD, lenient])
    before = files(project)
    with NotesApi() as api:
        done = record(project, api, model, secret="an" + "ExpiredSecret1" * 2)
    assert (done.returncode, files(project)) == (1, before)
    assert "Not saved: add. Its trial failed." in done.stdout
    assert "Every request was answered with 401. recordings/logo.har is as it was." in done.stdout


def test_a_key_under_a_plain_name_is_not_saved_and_its_requests_still_match(tmp_path, model, runner_image):
    plain = {"GARDEN": "7c9e6679-7425-30de-944b-e07fc1f90ae7"}
    project = create(tmp_path, [LOGO])
    project.configure({"env": {name: f"${{{name}}}" for name in ("NOTES_URL", "NOTES_SECRET", "GARDEN")}})
    project.edit_server("'/logo.png'", "'/logo.png?g=' + os.environ['GARDEN']")
    with NotesApi() as api:
        variables = {"NOTES_URL": api.url, "NOTES_SECRET": NotesApi.SECRET} | plain | model.environ
        assert command("record", cwd=tmp_path, **variables).returncode == 0
    assert plain["GARDEN"] not in files(project)["logo.har"]
    assert outcomes(project.run(model, "--mcp-only", environ=plain)) == {"logo": ["passed"]}


def test_the_stand_in_suits_the_tool_and_a_pack_answers_by_hand(tmp_path, model, runner_image):
    def listing(name, answer, *replies):
        rubric = [{"output_regex": answer}]
        return {"id": name, "prompt": "List the notes.", "rubric": rubric, "replies": list(replies)}

    signing_in = {"request": "POST /oauth/token", "body": {"access_token": "granted"}}
    scenarios = [
        listing("mended", "^example$", {"request": "GET /notez"}, signing_in),
        listing("empty", "no notes", {"request": "GET /notes?since=*", "body": {"notes": []}}),
        listing("down", "503", {"request": "notes.example.com/notes", "status": 503, "times": 1}),
    ]
    project = create(tmp_path, scenarios, "stand-in")
    run = project.run(model, "--mcp-only")
    assert outcomes(run) == {"mended": ["passed"], "empty": ["passed"], "down": ["passed"]}
    assert [note for note in run.notes if "no request" in note] == [
        "In `mended`, no request met the reply to `GET /notez`."
    ]


def test_a_crash_on_a_made_up_reply_says_so(tmp_path, model, runner_image):
    project = create(tmp_path, [ADD], "stand-in")
    project.edit_server("LookupError, ", "")
    trial = project.run(model, "--mcp-only").tasks[0].served.trials[0]
    assert (trial.outcome, trial.server_fault) == ("failed", True)
    assert "A made-up reply may be the cause" in trial.reason


@pytest.mark.parametrize(
    ("upstream", "scenario", "message"),
    [
        ("recordings", ADD, r"recordings/add\.har:1: this is not valid JSON: .*; restore it from git"),
        ("standin", ADD, "there is no folder standin; make it with `mcpbr-action record`"),
        (".", ADD, "need a folder of their own"),
        ("stand-in", ADD | {"replies": [{"request": "GET notes"}]}, "write it like `GET /v1/pages/"),
        ("live", ADD | {"replies": [{"request": "/notes"}]}, "set `mcp_server.upstream` to `stand-in`"),
    ],
)
def test_a_mistake_is_named_before_any_spend(tmp_path, model, upstream, scenario, message):
    project = create(tmp_path, [scenario], upstream)
    (tmp_path / "recordings").mkdir()
    (tmp_path / "recordings/add.har").write_text('{"log": {"entries": [{"requ')
    with pytest.raises(UsageError, match=message):
        project.run(model, environ={"NOTES_URL": "", "NOTES_SECRET": ""})
    assert model.requests == []


@pytest.mark.parametrize(
    ("upstream", "message"),
    [("recordings", "${NOTES_SECRET} is not set, and `record` needs"), ("stand-in", "to the folder for the")],
)
def test_record_says_what_it_lacks(tmp_path, model, upstream, message):
    with NotesApi() as api:
        done = record(create(tmp_path, [ADD], upstream), api, model, secret="")
    assert (done.returncode, api.heard, model.requests) == (2, [], [])
    assert message in done.stderr


def test_record_refuses_an_id_that_is_a_number_before_it_sends_anything(tmp_path, model):
    create(tmp_path, [ADD]).configure({"env": {"PROJECT_ID": "${PROJECT_ID}"}})
    done = command("record", cwd=tmp_path, PROJECT_ID="4711", **model.environ)
    assert (done.returncode, model.requests) == (2, [])
    assert "${PROJECT_ID} is a number" in done.stderr


def test_only_record_gives_a_packs_commands_the_real_credentials(tmp_path, model, runner_image):
    is_real = (
        f'test "$(printf %s "$KEY" | sha1sum)" = "{hashlib.sha1(NotesApi.SECRET.encode()).hexdigest()}  -"'
    )
    setup = f'test -n "$KEY"\nif [ "$MCPBR_SEALED" ]; then ! {is_real}; else {is_real} && touch real; fi'
    scenario = LOGO | {
        "env": {"KEY": "${NOTES_SECRET}"},
        "setup": setup,
        "rubric": [{"command": "test -e real"}],
    }
    project = create(tmp_path, [scenario])
    with NotesApi() as api:
        assert record(project, api, model).returncode == 0
    run = project.run(model, "--mcp-only", "--trials=1", environ={"NOTES_SECRET": NotesApi.SECRET})
    # With the real one, `setup` would have failed, which is an error.
    assert set(outcomes(run)["logo"]) == {"failed"}
