"""What fails the job, and what it is compared with."""

import pytest

from mcpbr_action.demo import example
from tests.support.github import Refusal, zipped
from tests.support.github_events import on_branch, pull_request, release, sha
from tests.support.runs import make_run

PULL = pull_request(sha(2), base=sha(1))
FORK = pull_request(sha(2), base=sha(1), fork=True)


def test_a_release_is_gated_on_a_tag_and_fail_on_decides_the_status(job, project, github, stored):
    github.refs["v1.4.0"] = sha(1)
    example.break_tool(project)
    # The break is on the default branch already, so only the tag's run can show it.
    github.add_artifact(
        github.add_run(sha(2)), zipped({"results.json": make_run(complete=True).model_dump_json()})
    )

    for fail_on, status, conclusion in [("regression", 1, "failure"), ("checks, error", 0, "neutral")]:
        step = job(release(sha(3), "v1.5.0"), reference="v1.4.0", fail_on=fail_on)
        assert job.results()["comparison"]["reference"]["commit"] == sha(1)
        assert (step.outputs["verdict"], step.outputs["exit-code"]) == ("fail", "1")
        assert (step.status, github.checks[-1]["conclusion"]) == (status, conclusion)


@pytest.mark.parametrize("reference", ["", "main"])
def test_with_an_incomparable_reference_the_base_decides(job, project, github, stored, reference):
    other_model = {"reference": reference, "extra_args": "--mcp-only --trials 1 --model sonnet"}
    assert (job(PULL, **other_model).status, job.results()["summary"]["mcp"]["resolved"]) == (0, 1)
    example.break_tool(project)
    assert job(PULL, **other_model).status == 1
    github.history.archives.clear()
    assert job(PULL, **other_model).outputs["conclusion"] == "neutral"


def test_fail_on_can_let_an_outage_pass_but_never_as_a_success(job, github):
    github.before("list_artifacts", Refusal(503, "Unavailable", {"Retry-After": "600"}))
    step = job(PULL, fail_on="regression")
    assert (step.status, step.outputs["exit-code"], github.checks[0]["conclusion"]) == (0, "3", "neutral")


def test_with_no_secrets_a_run_replays_as_far_as_it_goes(job, project, github, model, stored):
    assert (job(FORK, anthropic_api_key="").status, github.checks[-1]["conclusion"]) == (0, "success")
    example.break_tool(project)
    step = job(PULL, anthropic_api_key="", env={"GITHUB_ACTOR": "dependabot[bot]"})
    assert (step.status, github.checks[-1]["conclusion"], model.requests) == (0, "neutral", [])
    assert job.results()["needs_live_run"] == [example.BROKEN_TASK]


def test_a_narrowed_manual_run_does_not_displace_the_reference(job, stored):
    job(on_branch("workflow_dispatch", sha(3)), extra_args="--task dozen-boxes")
    assert (job.results()["complete"], job.results()["metadata"]["config"]["trials"]) == (True, 1)
    job.upload()
    job(pull_request(sha(4), base=sha(3)))
    assert job.results()["comparison"]["reference"]["commit"] == sha(1)
