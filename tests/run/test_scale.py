"""Shards, resuming and the deadline."""

import subprocess
import time

import pytest

from mcpbr_action.demo import example
from mcpbr_action.demo.scripted_model import Refusal, ScriptedModel, call
from mcpbr_action.record.store import read_run
from mcpbr_action.run.merge import merge_folders
from mcpbr_action.util.errors import UsageError
from tests.support.project import COMMAND, command, minimal_environ

TWO_TASKS = ("-t", "bolts-in-stock", "-t", "hinges-in-stock", "-M")


@pytest.fixture
def project(project):
    project.configure(checks=False)
    return project


def essence(run):
    outcomes = [(task.instance_id, [trial.outcome for trial in task.served.trials]) for task in run.tasks]
    changes = [(task.task_id, task.change, task.before, task.now) for task in run.comparison.tasks]
    return run.verdict, run.complete, run.problems, outcomes, changes, run.summary.lift, run.summary.tools


def test_three_merged_shards_equal_the_unsharded_run(project):
    shards = [project.root / f"shard-{index}" for index in (1, 2, 3)]
    with ScriptedModel(example.policy) as model:
        project.run(model, "--trials=2", out="main")
        example.break_tool(project.root)
        whole = project.run(model, "--baseline-results=main")
        parts = [
            project.run(model, "--baseline-results=main", f"--shard={n}/3", out=f"shard-{n}")
            for n in (1, 2, 3)
        ]
        assert not any(part.complete for part in parts)
        assert command("merge", *shards[::-1], "--output-dir=merged", cwd=project.root).returncode == 1
        merged = read_run(project.root / "merged")
        assert merged.regressions == [example.BROKEN_TASK]
        assert essence(merged) == essence(whole)
        assert merged.summary.spent == pytest.approx(whole.summary.spent, rel=0.05)

        model.requests.clear()
        project.run(model, "--baseline-results=merged", "-t", "bolts-in-stock")
        assert model.requests == []

    passing = [folder for folder, part in zip(shards, parts, strict=True) if part.verdict == "pass"]
    short = merge_folders(passing, project.root / "short")
    assert (short.exit_code, short.complete, short.problems[0].title) == (
        3,
        False,
        "1 of 3 shards is missing",
    )
    for folders, cause in (
        ([shards[0], project.root / "main"], "not a shard"),
        ([shards[0], project.root / "main/../shard-1"], "twice"),
    ):
        with pytest.raises(UsageError, match=cause):
            merge_folders(folders, project.root / "refused")


def test_a_shard_has_its_share_of_the_budget(project):
    with ScriptedModel(example.policy) as model, pytest.raises(UsageError, match=r"budget of \$0\.5;"):
        project.run(model, "--shard=1/2", "--trials=100", "-m", "opus")


def test_after_a_kill_only_what_is_missing_is_run_and_only_on_the_same_server(project):
    def stuck_on_hinges(request):
        return (
            call("bash", {"command": "sleep 9999"}) if "hinge" in request.prompt else example.policy(request)
        )

    finished = project.root / "out/trials/bolts-in-stock/mcp-1/trial.json"
    with ScriptedModel(stuck_on_hinges) as model:
        argv = [COMMAND, "run", *TWO_TASKS, "--output-dir=out"]
        with subprocess.Popen(
            argv, cwd=project.root, env=minimal_environ(project.root, **model.environ)
        ) as job:
            while not finished.exists() and job.poll() is None:
                time.sleep(0.1)
            job.kill()
    with ScriptedModel(example.policy) as model:
        assert (
            project.run(model, *TWO_TASKS, "--resume", environ={"ANTHROPIC_API_KEY": "revoked"}).exit_code
            == 3
        )
        run = project.run(model, *TWO_TASKS, "--resume", "--budget=2")
        assert (run.complete, run.summary.mcp.resolved) == (True, 2)
        assert run.summary.spent >= run.summary.mcp.total_cost > 0
        assert [("hinge-40" in str(request["messages"][0])) for request in model.requests] == [True] * 3
        project.edit_server("1840", "1841")
        with pytest.raises(UsageError, match=r"server\.py has changed"):
            project.run(model, *TWO_TASKS, "--resume")
        assert project.run(model, *TWO_TASKS, resume="if unchanged").summary.mcp.resolved == 1


def test_resuming_runs_errored_trials_again(project):
    def down_for_hinges(request):
        if "hinge" in request.prompt:
            raise Refusal(529)
        return example.policy(request)

    with ScriptedModel(down_for_hinges) as model:
        assert project.run(model, *TWO_TASKS).exit_code == 3
    with ScriptedModel(example.policy) as model:
        assert (project.run(model, *TWO_TASKS, "--resume").exit_code, len(model.requests)) == (0, 3)
    assert not list(project.root.glob("out/trials/*/*/error.txt"))


def test_the_deadline_ends_a_run_with_its_reports(project):
    with ScriptedModel(lambda request: call("bash", {"command": "sleep 9999"})) as model:
        run = project.run(model, *TWO_TASKS, "--deadline=0.05")
    assert (run.exit_code, project.results()["problems"][0]["title"]) == (
        3,
        "The deadline of 0.05 minutes passed",
    )
