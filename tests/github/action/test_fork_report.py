"""The second stage for forks, given artifacts that nobody vouches for."""

import json

import pytest

from mcpbr_action.github.artifacts import MAX_RESULTS_MB
from mcpbr_action.record.base import Location
from mcpbr_action.record.history import Break
from mcpbr_action.record.run import Problem
from tests.support.act.job import Job
from tests.support.github import REPOSITORY, zipped
from tests.support.github_events import sha, workflow_run
from tests.support.runs import make_finding, make_run, regressed_run


@pytest.fixture
def job(tmp_path, github, model):
    """With no checkout."""
    (tmp_path / "empty").mkdir()
    github.add_pull(sha(2), base=sha(1))
    return Job(tmp_path, tmp_path / "empty", github, model)


@pytest.fixture
def finished(github):
    def finished(files=None, commit=2, **fields):
        run_id = github.add_run(sha(commit), "change", "pull_request", fork=True)
        if files := saved(regressed_run()) if files is None else files:
            github.add_artifact(run_id, zipped(files))
        return workflow_run(run_id, sha(commit), **fields)

    return finished


def saved(run):
    return {"results.json": run.model_dump_json()}


def test_the_report_is_posted_once_for_each_attempt(job, github, finished):
    run = regressed_run()
    run.comparison.reference = run.comparison.reference.model_copy(update={"commit": sha(1)})
    event = finished(saved(run), conclusion="failure")
    step = job(event)
    assert (step.status, step.outputs["verdict"], step.outputs["exit-code"]) == (0, "fail", "1")
    assert "results-path" not in step.outputs
    for words in ("the fork's own run", "1 task regressed", "`main` (1111111)"):
        assert words in github.comments[0]["body"]
    assert job(event).outputs["verdict"] == "skipped"
    event.payload["workflow_run"]["run_attempt"] = 2
    job(event, fail_on="never")
    assert [(check["head_sha"], check["conclusion"]) for check in github.checks] == [
        (sha(2), "failure"),
        (sha(2), "neutral"),
    ]
    assert len(github.comments) == 1


def test_links_names_and_markup_in_the_artifact_are_not_believed(job, github, finished):
    run = regressed_run()
    run.metadata.url, run.metadata.pull_request = "https://forged.example/", 99
    run.comparison.reference = run.comparison.reference.model_copy(update={"ref": "forged", "commit": sha(9)})
    run.reference_notes = ["Compared with forged."]
    run.notes = ["[Sign in](https://bait.example) <img src=x> @everyone\n::error::x"]
    run.findings = [make_finding(location=Location(path=path)) for path in ("../forged", "/forged")]
    step = job(finished(saved(run) | {"summary.md": "forged", "../forged": ""}))
    (comment,) = github.comments
    assert comment["issue_url"].endswith("/7")
    assert "Sign in" in comment["body"]
    for absent in ("forged", "9999999", "https://bait", "<img", "@everyone"):
        assert absent not in json.dumps([comment, github.checks]) + step.log


def test_the_base_and_the_history_name_only_commits_of_the_target_branch(job, github, finished):
    github.history.commit(sha(3), sha(1))
    github.refs["main"] = sha(3)
    run = regressed_run()
    run.base = make_run(metadata={"commit": sha(9), "ref": "forged", "url": "https://forged.example/"})
    run.base.stopped_by = Problem(kind="server", title="No base", detail="[Sign in](https://bait.example)")
    for tool, digit in {"real": 3, "invented": 9}.items():
        since = run.base.metadata.origin.model_copy(update={"commit": sha(digit)})
        run.history.broken_tools[tool] = Break(since=since)
    job(finished(saved(run)))
    posted = json.dumps([github.comments, github.checks])
    assert ("since 3333333" in posted, "`invented` is still broken" in posted) == (True, True)
    assert [absent for absent in ("forged", "9999999", "https://bait") if absent in posted] == []


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        (dict, "is missing"),
        (lambda: {"results.json": "[" * 100_000}, "holds no results"),
        (lambda: {"results.json": '{"schema_version": 1, "verdict": "pass"}'}, "holds no results"),
        (lambda: {"results.json": " " * (MAX_RESULTS_MB * 1_000_000 + 1)}, "holds more than"),
    ],
)
def test_results_that_cannot_be_shown_are_an_error_on_the_pull_request(job, github, finished, files, reason):
    job(finished(files(), conclusion="failure"))
    assert reason in github.comments[0]["body"]
    assert [(check["head_sha"], check["conclusion"]) for check in github.checks] == [
        (sha(2), "action_required")
    ]


@pytest.mark.parametrize(
    "fields",
    [
        {"commit": 3},
        {"repository": "someone/other"},
        {"head_repository": None},
        {"event": "push"},
        {"conclusion": "cancelled"},
        {"files": {}},
    ],
    ids=str,
)
def test_any_other_run_is_left_alone(job, github, finished, fields):
    step = job(finished(**fields))
    assert (step.status, step.outputs["verdict"], github.comments, github.checks) == (0, "skipped", [], [])


def test_a_run_that_posted_for_itself_is_not_even_downloaded(job, github, finished):
    github.add_pull(sha(2), base=sha(1), repository=REPOSITORY)
    event = finished(repository=REPOSITORY)
    github.add_comment(f"<!-- mcpbr-action id= run={event.payload['workflow_run']['id']} commit={sha(2)} -->")
    assert (job(event).outputs["verdict"], "download" in github.calls) == ("skipped", False)


@pytest.mark.parametrize(("permission", "status"), [("actions", 2), ("pull-requests", 3)])
def test_a_missing_permission_fails_the_second_stage_and_is_named(job, github, finished, permission, status):
    github.permissions.remove(permission)
    step = job(finished())
    assert (step.status, f"`{permission}: " in step.log) == (status, True)
    assert sha("e") not in [check["head_sha"] for check in github.checks]
