"""What users stored opens in every later release. If one of these fails, change the code, not the files."""

import json
from pathlib import Path

import pytest

from mcpbr_action.demo.scripted_model import ScriptedModel
from mcpbr_action.gate.verdict import compare_saved
from mcpbr_action.record import store
from mcpbr_action.record.trial import ARMS
from tests.stored.record import policy, working_copy
from tests.support.project import command

TASK = "parcel-to-north"


@pytest.fixture(params=sorted(Path(__file__).parent.glob("v*/")), ids=lambda folder: folder.name)
def root(request, tmp_path):
    return working_copy(request.param, tmp_path)


def lost(stored, read, path=""):
    """The places where `read` lacks or changes a stored value. It may have more."""
    if isinstance(stored, dict) and isinstance(read, dict):
        return [at for key in stored for at in lost(stored[key], read.get(key, ...), f"{path}.{key}")]
    if isinstance(stored, list) and isinstance(read, list) and len(stored) == len(read):
        return [at for pair in zip(stored, read, strict=True) for at in lost(*pair, f"{path}[]")]
    return [] if stored == read else [path]


def test_results_and_recordings_are_read_with_nothing_lost(root):
    for file in (root / "main/results.json", root / "regressed.json"):
        assert lost(json.loads(file.read_bytes()), store.read_run(file).model_dump(mode="json")) == []
    trials = list(store.read_run(root / "main").trials(*ARMS))
    assert [trial.outcome for trial in trials] == ["passed"] * 3 + ["failed"] * 3
    for trial in trials:
        stored = json.loads((root / "main" / trial.folder / "transcript.json").read_bytes())
        assert lost(stored, store.read_transcript(root / "main", trial).model_dump(mode="json")) == []


def test_the_run_is_rendered(root):
    assert command("report", "main", cwd=root).returncode == 0
    for page in (store.REPORT, store.SUMMARY, store.JUNIT):
        assert TASK in (root / "main" / page).read_text()


def test_stored_runs_are_compared(root):
    main, later = store.read_run(root / "main"), store.read_run(root / "regressed.json")
    assert compare_saved(main, main, "main").verdict == "pass"
    compared = compare_saved(main, later, "main")
    assert (compared.verdict, compared.regressions) == ("fail", [TASK])


def test_the_run_serves_as_a_reference_and_its_recordings_replay(root):
    with ScriptedModel(policy) as model:
        done = command("run", "--baseline-results=main", "--output-dir=now", cwd=root, **model.environ)
    assert done.returncode == 0, done.stdout + done.stderr
    (task,) = store.read_run(root / "now").comparison.tasks
    assert (task.change, task.replayed, model.requests) == ("unchanged", True, [])


def test_the_snapshot_is_read_and_shows_a_removed_tool(root):
    tools = json.loads((root / "snapshot.json").read_bytes())["tools"]
    for kept, status in ((tools, 0), (tools[1:], 1)):
        (root / "tools.json").write_text(json.dumps(kept))
        done = command("check", "tools.json", "--snapshot=snapshot.json", cwd=root)
        assert (done.returncode, tools[0]["name"] in done.stdout) == (status, bool(status)), done
