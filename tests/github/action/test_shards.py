"""One workflow run over several jobs and attempts."""

import shutil
from pathlib import Path

import pytest

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.demo import example
from mcpbr_action.demo.scripted_model import Refusal as ModelRefusal
from mcpbr_action.github.reference_search import NARROWED
from mcpbr_action.github.request import Inputs, read_request
from tests.support.github import Refusal
from tests.support.github_events import on_branch, pull_request, push, sha, workflow_run
from tests.support.inboxes import http_inbox
from tests.support.project import command

PULL = pull_request(sha(2), base=sha(1))
AGAIN = {"GITHUB_RUN_ATTEMPT": 2}
MERGE = {"shard": "merge", "extra_args": ""}
OUTAGE = Refusal(503, "Unavailable", {"Retry-After": "600"})
TWO_TASKS = "--mcp-only --trials 1 -t bolts-in-stock -t hinges-in-stock"


def whole_job(job, trigger, **inputs):
    """The step and its upload. The next job has another runner."""
    step = job(trigger, **inputs)
    job.upload()
    shutil.rmtree(step.outputs["results-path"])
    return step


def down_for_hinges(request):
    if "hinge" in request.prompt:
        raise ModelRefusal(401)
    return example.policy(request)


def test_shards_keep_quiet_and_the_merge_reports_once(job, project, github, stored, reference_archive):
    example.break_tool(project)
    with http_inbox() as hooks:
        alert = {"MCPBR_SLACK_WEBHOOK": f"{hooks.url}/slack"}
        first = job(PULL, shard="1/2", env=alert, output_dir="one")
        job.upload()
        run_id = job.run_id
        github.add_artifact(github.add_run(sha(1)), None)
        second = job(PULL, run_id=run_id, env=alert, output_dir="two", extra_args="-M --trials 1 --shard 2/2")
        job.upload()
        assert (first.outputs["verdict"], first.status, second.status) == ("fail", 0, 0)
        assert first.outputs["artifact"] == "mcpbr-shard-1-of-2"
        assert job.results()["reference_notes"] == [], "it tried the reference that came later"
        assert (github.comments, github.checks, hooks.received) == ([], [], [])
        assert "::error" not in first.log

        github.add_artifact(run_id, reference_archive, "mcpbr-shard-1-of-2-another-leg")
        merged = job(PULL, run_id=run_id, shard="merge", extra_args=f"--slack-webhook {hooks.url}/slack")
        assert (merged.status, merged.outputs["artifact"]) == (1, "mcpbr-results")
        assert job.results()["regressions"] == [example.BROKEN_TASK]
        assert "<failure" in Path(merged.outputs["results-path"], "junit.xml").read_text()
        assert (len(github.comments), len(hooks.received)) == (1, 1)
        assert [check["conclusion"] for check in github.checks] == ["failure"]

        assert command("merge", "one", "two", "--output-dir=all", cwd=project, **alert).returncode == 1
        assert len(hooks.received) == 2


def test_a_failed_shard_is_no_reference_until_it_is_run_again(job, github, model):
    trigger, model.policy = push(sha(1)), down_for_hinges
    same = {"run_id": github.add_run(sha(1)), "id": "node-22"}
    assert whole_job(job, trigger, shard="1/2", extra_args=TWO_TASKS, **same).status == 0
    short = job(trigger, **MERGE, **same)
    assert (short.status, job.results()["complete"]) == (3, False)
    assert "1 of 2 shards is missing" in short.summary
    assert whole_job(job, trigger, shard="2/2", extra_args=TWO_TASKS, **same).status == 3

    model.policy = example.policy
    assert whole_job(job, trigger, shard="2/2", extra_args=TWO_TASKS, env=AGAIN, **same).status == 0
    merged = job(trigger, **MERGE, env=AGAIN, **same)
    assert (merged.status, merged.outputs["artifact"]) == (0, "mcpbr-results-node-22")
    assert (job.results()["complete"], job.results()["summary"]["mcp"]["resolved"]) == (True, 2)


def test_a_job_that_was_killed_resumes_unless_the_server_has_changed(job, project, model, capsys):
    folder = Path(job(PULL, extra_args=TWO_TASKS).outputs["results-path"])
    (folder / "results.json").unlink()
    shutil.rmtree(folder / "trials/hinges-in-stock")
    job.upload()
    shutil.rmtree(folder)
    again = {"run_id": job.run_id, "env": AGAIN, "extra_args": TWO_TASKS}

    model.requests.clear()
    assert job(PULL, **again).status == 0
    assert job.results()["summary"]["mcp"]["resolved"] == 2
    assert {"hinge-40" in str(request["messages"][0]) for request in model.requests} == {True}

    example.break_tool(project)
    job(PULL, **again)
    assert "Starting again, because server.py has changed" in capsys.readouterr().err


def test_an_outage_does_not_cost_a_job_its_earlier_attempt(job, github, model):
    github.before("run_artifacts", OUTAGE)
    step = job(PULL, env=AGAIN)
    assert (step.status, model.requests, "results-path" in step.outputs) == (3, [], False)


def test_a_shard_never_goes_ahead_with_another_reference_than_the_rest(job, github, model):
    github.before("list_artifacts", OUTAGE)
    assert (job(push(sha(2)), shard="1/2").status, model.requests, github.checks) == (3, [], [])


def test_a_forks_shards_reach_the_pull_request_through_the_second_stage(job, github, stored):
    github.permissions -= {"pull-requests", "checks"}
    github.add_pull(sha(2), base=sha(1))
    fork = pull_request(sha(2), base=sha(1), fork=True)
    assert whole_job(job, fork, shard="1/1", anthropic_api_key="").status == 0
    run_id = job.run_id
    assert whole_job(job, fork, **MERGE, run_id=run_id, anthropic_api_key="").status == 0
    github.permissions |= {"pull-requests", "checks"}
    assert job(workflow_run(run_id, sha(2))).status == 0
    assert (len(github.comments), [check["conclusion"] for check in github.checks]) == (1, ["success"])


def test_shards_that_flags_narrowed_merge_into_a_narrowed_run(job):
    manual = on_branch("workflow_dispatch", sha(2))
    whole_job(job, manual, shard="1/1")
    assert Path(job(manual, **MERGE, run_id=job.run_id).outputs["results-path"], NARROWED).exists()


def test_with_no_readable_shard_the_merge_is_an_error_and_stores_nothing(job, github):
    run_id = github.add_run(sha(2), "change", "pull_request")
    github.add_artifact(run_id, b"cut short", "mcpbr-shard-1-of-2")
    step = job(PULL, **MERGE, run_id=run_id)
    assert (step.status, step.outputs) == (
        3,
        {"conclusion": "action_required", "verdict": "error", "exit-code": "3"},
    )
    assert "mcpbr-shard-1-of-2 is not a readable archive" in step.log
    assert "No shard stored any results" in github.comments[0]["body"]


@pytest.mark.parametrize(
    ("inputs", "sentence"),
    [
        ({"shard": "3/2"}, "must be I/N"),
        ({"shard": "1/2", "config": "absent.yaml"}, "Cannot read absent.yaml"),
        ({"shard": "merge", "extra_args": "--trials 2"}, "merge: No such option"),
        ({"shard": "merge", "extra_args": "folder"}, "fetches the shards itself"),
        ({"shard": "merge", "output_dir": "tasks"}, "holds other files"),
        ({"shard": "merge"}, "`actions: read`"),
    ],
)
def test_bad_input_is_exit_2_and_only_the_merge_comments(job, github, inputs, sentence):
    github.permissions -= {"actions"}
    step = job(PULL, **{"extra_args": ""} | inputs)
    assert (step.status, sentence in step.log) == (2, True)
    assert len(github.comments) == (inputs["shard"] == "merge")


@pytest.mark.parametrize(
    ("line", "flags", "minutes"), [("", "", 345), ("deadline_minutes: 900", "", 900), ("", "--deadline 5", 5)]
)
def test_the_deadline(tmp_path, line, flags, minutes):
    (tmp_path / "mcpbr.yaml").write_text(f"mcp_server: {{command: x}}\n{line}")
    project = read_request(Inputs({"INPUT_EXTRA_ARGS": flags}), Checkout(tmp_path), "").project
    assert project.config.deadline_minutes == minutes
