"""What goes wrong, and whose fault it is."""

import signal
import subprocess
import time

import pytest
from junitparser import JUnitXml

from mcpbr_action.demo import example
from mcpbr_action.demo.scripted_model import Answer, Refusal, ScriptedModel, call
from mcpbr_action.record.messages import Usage
from mcpbr_action.util.errors import UsageError
from tests.support.machine import leftovers
from tests.support.project import COMMAND, minimal_environ

ONE_TASK = ("-t", "bolts-in-stock")


def test_a_server_that_will_not_start_fails_with_its_stderr_and_no_model_call(project):
    project.edit_server(
        "import sys\n", "import sys\nprint('DEMO_KEY not set', file=sys.stderr)\nsys.exit(7)\n"
    )
    with ScriptedModel(example.policy) as model:
        run = project.run(model)
    assert (run.exit_code, run.complete, model.requests) == (1, False, [])
    assert "7" in run.problems[0].detail
    assert "DEMO_KEY not set" in (project.root / "out/summary.md").read_text()


def test_a_server_that_keeps_crashing_fails_with_no_reference(project):
    project.edit_server("return STOCK[part]", "sys.exit('out of bolts')")
    with ScriptedModel(example.policy) as model:
        run = project.run(model, *ONE_TASK, "-M")
    trial, _, _ = run.trials("mcp")
    assert (run.exit_code, run.problems[0].title) == (1, "The server crashed or hung in 1 task")
    assert (trial.outcome, trial.server_tools["stock_level"].errors) == ("failed", 1)
    assert "out of bolts" in (project.root / "out" / trial.folder / "server-stderr.txt").read_text()


def test_a_refused_key_stops_the_run_before_any_trial(project):
    with ScriptedModel(example.policy) as model:
        run = project.run(model, environ={"ANTHROPIC_API_KEY": "revoked-key"})
    assert (run.exit_code, list(run.trials("mcp", "baseline"))) == (3, [])
    assert "refused the key" in run.problems[0].detail


def test_an_outage_in_one_arm_is_an_error_and_never_a_score(project):
    def down_without_the_server(request):
        if not request.tool("stock_level"):
            raise Refusal(529)
        return example.policy(request)

    with ScriptedModel(down_without_the_server) as model:
        run = project.run(model, *ONE_TASK)
    assert (run.exit_code, run.complete, run.summary.lift) == (3, False, None)
    assert (run.tasks[0].mcp.outcome, run.tasks[0].baseline.outcome) == ("passed", "error")
    junit = JUnitXml.fromfile(str(project.root / "out/junit.xml"))
    assert (junit.errors, junit.failures) == (2, 0)


def test_an_image_that_cannot_be_had_stops_the_run_early(project):
    for settings in project.root.glob("tasks/*/task.toml"):
        settings.write_text('[environment]\ndocker_image = "127.0.0.1:1/absent:1"\n')
    project.configure(max_concurrent=1)
    with ScriptedModel(example.policy) as model:
        run = project.run(model)
    assert (run.exit_code, run.summary.mcp.total, model.requests) == (3, 0, [])
    assert "could not pull" in run.problems[0].detail
    assert run.tasks[-1].mcp is None


def test_a_dead_engine_is_an_error(project):
    with ScriptedModel(example.policy) as model:
        run = project.run(model, environ={"DOCKER_HOST": f"unix://{project.root}/none.sock"})
    assert run.exit_code == 3
    assert "does not answer" in run.problems[0].detail


def test_a_spent_budget_is_an_error_that_keeps_the_finished_trials(project):
    project.configure(max_concurrent=1, budget=0.05)

    def dear(request):
        return Answer(example.policy(request), usage=Usage(output=15_000))

    with ScriptedModel(dear) as model:
        run = project.run(model)
    assert (run.exit_code, run.complete, run.metadata.config.budget_exceeded) == (3, False, True)
    assert project.results()["tasks"][0]["mcp"]["outcome"] == "passed"
    assert [trial.outcome for trial in run.trials("mcp", "baseline")].count("error") == 1


def test_a_run_far_over_its_budget_is_refused_and_the_last_run_is_kept(project):
    with ScriptedModel(example.policy) as model:
        project.run(model, *ONE_TASK, "-B")
        before, model.requests = project.everything_written(), []
        with pytest.raises(UsageError, match=r"1,200 trials .* far over the budget of \$1"):
            project.run(model, "--trials=100", "-m", "opus")
        assert (project.everything_written(), model.requests) == (before, [])
        project.run(model, environ={"ANTHROPIC_API_KEY": "revoked-key"})
    assert sorted(project.everything_written("out/previous")) == sorted(before)


def test_someone_elses_files_are_never_replaced(project):
    (project.root / "out/trials").mkdir(parents=True)
    with pytest.raises(UsageError, match="already holds trials"):
        project.run(None)


def test_a_cancelled_run_writes_its_reports_and_leaves_nothing_running(project):
    def stuck_with_the_server(request):
        return (
            call("bash", {"command": "sleep 9999"})
            if request.tool("stock_level")
            else example.policy(request)
        )

    run_id = f"cancelled-{time.time_ns()}"
    finished = project.root / "out/trials/bolts-in-stock/baseline-1/trial.json"
    with ScriptedModel(stuck_with_the_server) as model:
        environ = minimal_environ(project.root, MCPBR_ACTION_RUN_ID=run_id, **model.environ)
        with subprocess.Popen(
            [COMMAND, "run", *ONE_TASK, "--output-dir=out"], cwd=project.root, env=environ
        ) as job:
            while not finished.exists() and job.poll() is None:
                time.sleep(0.1)
            job.send_signal(signal.SIGTERM)
    assert (job.returncode, project.results()["verdict"]) == (130, "error")
    assert project.results()["tasks"][0]["baseline"]["outcome"] == "failed"
    assert leftovers(run_id) == []
