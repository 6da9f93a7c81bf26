"""An mcpbr results file as the reference."""

import json

import pytest

from mcpbr_action.demo import example
from mcpbr_action.demo.scripted_model import ScriptedModel
from mcpbr_action.gate.comparison import Gate
from mcpbr_action.model.prices import Tariff
from mcpbr_action.record.store import RESULTS, RunFolder, read_run
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.secrets import Redactor
from tests.support.mcpbr import SOLVED, results_file
from tests.support.outcomes import run_of


@pytest.mark.parametrize(
    ("arm", "outcome"),
    [
        ({"resolved": True, "error": "Claude Code failed (exit 1): late"}, "passed"),
        ({}, "failed"),
        ({"error": "No patches applied - nothing was edited"}, "failed"),
        ({"eval_error": "Patch does not apply: timeout.py"}, "failed"),
        ({"error": "Claude Code failed (exit 1): Unknown error"}, "error"),
        ({"status": "timeout", "error": "Timeout"}, "error"),
        ({"eval_error": "Docker exec timed out during patch application"}, "error"),
    ],
)
def test_their_errors_are_not_failures(tmp_path, arm, outcome):
    run = read_run(results_file(tmp_path, {"t": {"resolved": False} | arm}))
    assert [trial.outcome for trial in run.trials("mcp", "baseline")] == [outcome]
    assert run.complete == (outcome != "error")


def test_the_settings_and_the_figures_are_read(tmp_path):
    run = read_run(results_file(tmp_path, {"t": SOLVED}))
    settings, [trial] = run.metadata.config, run.trials("mcp")
    assert (settings.model, settings.agent_harness) == (Tariff("haiku", {}).model, "claude-code")
    assert (run.tasks[0].fingerprint, trial.sample, trial.usage.total, trial.cost) == ("", "", 950, 0.01)
    assert (list(trial.server_tools), list(trial.builtin_tools)) == (["look__up"], ["Bash"])


def test_it_stays_comparable_once_a_shard_has_saved_it_for_the_merge(tmp_path):
    theirs, run = read_run(results_file(tmp_path, {"t": SOLVED})), run_of({"t": "-"})
    run.metadata.config = theirs.metadata.config.model_copy(
        update={"agent_version": "2", "max_iterations": 9}
    )
    RunFolder(tmp_path / "shard", Redactor()).save_record(RESULTS, theirs)
    saved = read_run(tmp_path / "shard")
    assert Gate(run, saved).why_incomparable() is None
    run.metadata.config.model = "another"
    assert Gate(run, saved).why_incomparable() == "the runs differ in `model`"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"tasks": []}, "damaged at `tasks`"),
        ({"tasks": [{"mcp": {}}]}, r"tasks\.0"),
        ({"metadata": 1}, "metadata"),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, change, message):
    path = results_file(tmp_path, {"t": SOLVED})
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(UsageError, match=message):
        read_run(path)


def test_scores_that_mean_something_else_are_refused(tmp_path):
    path = results_file(tmp_path, {"t": SOLVED})
    path.write_text(path.read_text().replace('"model"', '"benchmark": "cybergym", "model"'))
    with pytest.raises(UsageError, match="does not grade cybergym"):
        read_run(path)


def test_it_gates_a_run_and_lends_it_no_trial(project):
    tasks = {"bolts-in-stock": SOLVED, example.BROKEN_TASK: {"resolved": False, "status": "timeout"}}
    reference = results_file(project.root, tasks, harness="builtin")
    example.break_tool(project.root)
    with ScriptedModel(example.policy) as model:
        run = project.run(
            model, "-M", f"--baseline-results={reference}", *(f"--task={task}" for task in tasks)
        )
    assert [task.change for task in run.comparison.tasks] == ["unchanged", "unmeasured"]
    assert (run.verdict, run.summary.mcp.replayed, run.comparison.totals.total) == ("pass", 0, 1)
