"""The base as a control, and the label, from a pull request to the pushes after it."""

from pathlib import Path

import pytest

from mcpbr_action.demo import example
from tests.github.action.test_shards import AGAIN, MERGE, OUTAGE, whole_job
from tests.github.action.test_workflows import edit
from tests.support.act import Act
from tests.support.github import serve
from tests.support.github_events import (
    MERGE_COMMIT,
    on_branch,
    pull_request,
    push,
    relabelled,
    release,
    sha,
    workflow_run,
)

ACCEPT = "mcpbr:accept"
PULL = pull_request(sha(2), base=sha(1))


def changes(results):
    return [task["change"] for task in results["comparison"]["tasks"]]


def test_under_act_a_first_pull_request_fails_until_it_is_accepted(tmp_path, project, github, model):
    act = Act(tmp_path, project, github, "mcpbr.yml")

    def run(trigger):
        outcome = act.run(trigger, model.url)
        return outcome.succeeded, github.checks[-1]["conclusion"], changes(outcome.results())

    example.break_tool(project)
    assert run(PULL) == (False, "failure", ["regressed"])
    assert ACCEPT in github.comments[0]["body"]

    edit(project / "mcpbr.yaml", "max_iterations: 6", "max_iterations: 7")
    second = pull_request(sha(3), base=sha(1))
    assert run(second) == (False, "failure", ["regressed"])

    model.requests.clear()
    github.set_labels("bug")
    assert run(relabelled(second, "bug")) == (False, "failure", ["regressed"])
    github.set_labels("bug", ACCEPT)
    assert run(relabelled(second, ACCEPT)) == (True, "success", ["accepted"])
    assert model.requests == []
    (comment,) = github.comments
    assert ("Accepted" in comment["body"], example.BROKEN_TASK in comment["body"]) == (True, True)

    github.history.commit(sha(4), sha(1), sha(3), files=project)
    github.merge(sha(4))
    assert run(push(sha(4), before=sha(1))) == (True, "success", ["accepted"])
    assert run(push(sha(5), before=sha(4))) == (True, "success", ["unchanged"])


def test_a_changed_limit_hides_no_break_from_a_stored_reference(job, project, stored):
    example.break_tool(project)
    edit(project / "mcpbr.yaml", "max_iterations: 6", "max_iterations: 7")
    assert (job(PULL).outputs["conclusion"], changes(job.results())) == ("failure", ["regressed"])


def test_an_unchanged_server_fetches_no_base(job, github, model, stored):
    assert (job(PULL).outputs["conclusion"], "tarball" in github.calls, model.requests) == (
        "success",
        False,
        [],
    )


def test_a_merged_break_becomes_the_reference_and_is_not_blamed_on_an_older_pull_request(
    job, project, github, stored
):
    example.break_tool(project)
    github.history.commit(sha(3), sha(1), files=project)
    assert whole_job(job, push(sha(3), before=sha(1))).status == 1
    step = job(pull_request(sha(2), base=sha(1), merged_into=sha(3)))
    assert (step.outputs["conclusion"], changes(job.results())) == ("neutral", ["still broken"])
    assert job.results()["comparison"]["reference"]["commit"] == sha(3)
    assert ("since 3333333" in step.summary, "✅" in step.summary) == (True, False)


def test_against_a_named_release_the_commit_before_excuses_nothing(job, project, github, stored):
    github.refs["v1"] = sha(1)
    example.break_tool(project)
    github.history.commit(sha(3), sha(1), files=project)
    assert job(pull_request(sha(4), base=sha(3)), reference="v1").status == 1
    assert job.results()["base"]["metadata"]["commit"] == sha(1)


def test_the_checks_alone_find_a_breaking_change_in_a_first_pull_request(job, project, github):
    alone = {"server": "python3 server.py", "extra_args": "", "anthropic_api_key": ""}
    assert job(PULL, **alone).outputs["conclusion"] == "success"
    edit(project / "server.py", "shipping_rate", "postage")
    assert "breaking change" in job(PULL, **alone).summary
    assert github.checks[-1]["conclusion"] == "failure"
    github.set_labels(ACCEPT)
    assert job(PULL, **alone).outputs["conclusion"] == "success"


def test_a_checkout_in_a_folder_has_its_base_in_the_same_folder(job, project):
    (project / "code/.git").mkdir(parents=True)
    (project / "code/.git/HEAD").write_text(f"{MERGE_COMMIT}\n")
    edit((project / "server.py").rename(project / "code/server.py"), "shipping_rate", "postage")
    assert "1 breaking change" in job(PULL, server="python3 code/server.py", extra_args="").summary


def test_a_base_that_lacks_what_a_step_built_does_not_excuse_a_crash(job, project):
    (project / "built.js").write_text("undefined.listen()")
    assert job(PULL, server="node built.js", extra_args="").outputs["conclusion"] == "failure"
    assert "on the base too" in job(PULL, server="node absent.js", extra_args="").summary


@pytest.mark.parametrize(
    ("trigger", "call", "expired"),
    [
        (PULL, "tarball", False),
        (push(sha(2), before=sha(1)), "list_artifacts", False),
        (on_branch("schedule", sha(1)), "list_artifacts", False),
        (on_branch("schedule", sha(1)), None, True),
        (release(sha(1), "v1"), None, False),
    ],
    ids=["no base", "push, no answer", "schedule, no answer", "schedule, expired", "release, no reference"],
)
def test_a_run_that_lacks_its_comparison_is_green_nowhere(job, github, trigger, call, expired):
    github.before(call, OUTAGE)
    if expired:
        github.add_artifact(github.add_run(sha(0)), None, expired=True)
    step = job(trigger)
    assert (step.status, step.outputs["conclusion"], github.checks[0]["conclusion"]) == (
        0,
        "neutral",
        "neutral",
    )
    assert "✅" not in step.summary + Path(step.outputs["results-path"], "report.html").read_text()


def test_shards_with_no_base_to_ask_merge_into_no_success(job, github):
    github.before("tarball", OUTAGE)
    first = whole_job(job, PULL, shard="1/1")
    assert ("conclusion" in first.outputs, "✅" in first.summary) == (False, False)
    assert job(PULL, **MERGE, run_id=job.run_id).outputs["conclusion"] == "neutral"


@pytest.fixture
def backend(project, github):
    """The service behind the example's shipping rate, at every commit. Set its `status` for an outage."""
    service = serve(lambda *_: (service.status, b"1290", {}))
    service.status = 200
    fetch = f"urllib.request.urlopen('http://127.0.0.1:{service.server_port}').read().decode()"
    edit(project / "server.py", "return SHIPPING_CENTS[zone]", f"return {fetch}")
    edit(project / "server.py", "import sys", "import sys, urllib.request")
    edit(project / "server.py", "(KeyError, TypeError)", "Exception")
    edit(project / "mcpbr.yaml", "network: none", "network: host")
    github.history.commit(sha(1), files=project)
    yield service
    service.shutdown()
    service.server_close()


def test_a_scheduled_run_during_an_outage_displaces_nothing_and_a_re_run_recovers(job, github, backend):
    whole_job(job, push(sha(1)))
    first = job.run_id
    backend.status = 503
    nightly = on_branch("schedule", sha(1))
    step = job(nightly)
    assert (step.outputs["conclusion"], changes(job.results())) == ("action_required", ["outage"])
    job.upload()
    during = job.run_id

    backend.status = 200
    assert job(PULL).outputs["conclusion"] == "success"
    assert job.results()["comparison"]["reference"]["url"].endswith(f"/{first}")
    assert "met an outage" in job.results()["reference_notes"][0]
    assert job(nightly, run_id=during, env=AGAIN).outputs["conclusion"] == "success"


def test_with_no_base_to_ask_a_break_on_the_same_commit_displaces_nothing(job, github, backend):
    whole_job(job, push(sha(1)))
    first = job.run_id
    github.history.archives.clear()
    backend.status = 503
    assert whole_job(job, on_branch("schedule", sha(1))).status == 1
    backend.status = 200
    assert job(PULL).outputs["conclusion"] == "success"
    assert job.results()["comparison"]["reference"]["url"].endswith(f"/{first}")


@pytest.mark.parametrize("shard", ["", "1/1"])
def test_a_re_run_that_does_not_complete_leaves_the_good_attempt_in_place(job, project, github, shard):
    same = {"trigger": push(sha(1)), "run_id": github.add_run(sha(1))}

    def attempt(**inputs):
        step = whole_job(job, **same, shard=shard, **inputs)
        return (whole_job(job, **same, **MERGE, **inputs) if shard else step).outputs["artifact"]

    assert attempt() == "mcpbr-results"
    assert attempt(env=AGAIN) == "mcpbr-results"
    (project / "server.py").write_text("raise SystemExit('The registry is down.')")
    assert attempt(env=AGAIN) == "mcpbr-attempt-2"


def test_another_label_repeats_the_result_for_nothing_even_after_main_has_moved(job, project, github, model):
    example.break_tool(project)
    first = whole_job(job, PULL)
    github.history.commit(sha(3), sha(1), files=project)
    model.requests.clear()
    moved = relabelled(pull_request(sha(2), base=sha(1), merged_into=sha(3)), "docs", "unlabeled")
    step = job(moved, extra_args="-M --trials 1 --output-junit out/junit.xml")
    assert (step.status, step.summary, step.outputs["cost"], model.requests) == (
        1,
        first.summary,
        "0.0000",
        [],
    )
    assert "<failure" in (project / "out/junit.xml").read_text()


def test_removing_the_label_brings_the_failure_back_for_nothing(job, project, github, model, stored):
    example.break_tool(project)
    PULL.happen_on(github)
    github.set_labels(ACCEPT)
    assert whole_job(job, PULL).outputs["conclusion"] == "success"
    github.set_labels()
    model.requests.clear()
    # The run for its removal was replaced in the queue by that for another label.
    assert (job(relabelled(PULL, "bug")).outputs["conclusion"], model.requests) == ("failure", [])


@pytest.mark.parametrize(
    "elsewhere",
    [{"fork": True}, {"branch": "other"}, {"event": "push"}, {"workflow": ".github/workflows/other.yml"}],
    ids=str,
)
def test_a_label_repeats_no_result_from_elsewhere(job, project, github, stored, elsewhere):
    assert job(PULL).status == 0
    run = {"branch": "change", "event": "pull_request"} | elsewhere
    github.add_artifact(github.add_run(sha(2), **run), job.archive())
    example.break_tool(project)
    assert job(relabelled(PULL, "bug")).status == 1


def test_a_label_on_a_closed_pull_request_never_measures(job, project, github, model):
    example.break_tool(project)
    late = relabelled(PULL, ACCEPT)
    late.payload["pull_request"] = late.payload["pull_request"] | {"state": "closed"}
    for inputs in ({}, {"shard": "1/1"}, MERGE):
        assert (job(late, **inputs).outputs["verdict"], model.requests, github.checks) == ("skipped", [], [])
    whole_job(job, PULL)
    github.set_labels(ACCEPT)
    assert job(late).outputs["conclusion"] == "failure"


def test_shards_repeat_for_another_label_and_the_merge_alone_takes_a_late_one(job, project, github, model):
    example.break_tool(project)
    whole_job(job, PULL, shard="1/1")
    model.requests.clear()
    trigger = relabelled(PULL, "bug")
    whole_job(job, trigger, shard="1/1")
    step = whole_job(job, trigger, **MERGE, run_id=job.run_id)
    assert (step.outputs["conclusion"], step.outputs["cost"], model.requests) == ("failure", "0.0000", [])
    github.set_labels(ACCEPT)
    assert job(trigger, **MERGE, run_id=job.run_id, env=AGAIN).outputs["conclusion"] == "success"


def test_a_fork_cannot_accept_its_own_change(job, project, github, stored):
    example.break_tool(project)
    github.permissions -= {"pull-requests", "checks"}
    assert whole_job(job, pull_request(sha(2), sha(1), fork=True), extra_args="-M --accept").status == 0
    github.permissions |= {"pull-requests", "checks"}
    finished = workflow_run(job.run_id, sha(2))
    job(finished)
    assert "lacks the label" in github.comments[0]["body"]
    github.set_labels(ACCEPT)
    finished.payload["workflow_run"]["run_attempt"] = 2
    job(finished)
    assert [check["conclusion"] for check in github.checks] == ["action_required", "success"]
