"""The Action's step, with what the runner would give it."""

import re

import pytest

from mcpbr_action.demo import example
from tests.support.github import TOKEN, Refusal
from tests.support.github_events import merge_group, on_branch, pull_request, release, sha

PULL = pull_request(sha(2), base=sha(1))


def test_inputs_reach_the_run_and_outputs_describe_it(job, project, github):
    (project / "mcpbr.yaml").rename(project / "my bench.yaml")
    template = '\ufeff{% extends "comment.md.j2" %}\r\n{% block footer %}Ask Zoë.{% endblock %}\r\n'
    (project / "own.j2").write_bytes(template.encode())
    process = job.start(
        PULL,
        config="my bench.yaml",
        budget="3.5",
        id="node-22",
        output_dir="out/put",
        comment_template="own.j2",
        extra_args="--model \\\r\n 'sonnet'\n",
    )
    step, results = job.finish(process), job.results()
    assert step.outputs == {
        "verdict": "pass",
        "conclusion": "success",
        "exit-code": "0",
        "artifact": "mcpbr-results-node-22",
        "results-path": str(project / "out/put"),
        "grade": "",
        "lift": "100.0",
        "cost": f"{results['summary']['spent']:.4f}",
    }
    metadata = results["metadata"]
    assert (metadata["commit"], metadata["config"]["budget"]) == (sha(2), 3.5)
    assert "sonnet" in metadata["config"]["model"]
    assert "stored no `mcpbr-results-node-22` artifact" in results["reference_notes"][0]
    assert "Ask Zoë." in step.summary
    assert (project / "out/put/summary.md").read_text() == step.summary
    assert [comment["body"].partition("\n")[2] for comment in github.comments] == [step.summary]
    assert [check["name"] for check in github.checks] == ["mcpbr-action (node-22)"]


def test_a_read_only_token_still_gets_the_verdict_the_summary_and_annotations(job, project, github, stored):
    example.break_tool(project)
    github.permissions -= {"pull-requests", "checks"}
    step = job(pull_request(sha(2), base=sha(1), fork=True))
    assert (step.status, step.outputs["verdict"]) == (1, "fail")
    assert example.BROKEN_TASK in step.summary
    assert re.search(
        rf"(?m)^::error file=tasks/{example.BROKEN_TASK}/\S+,line=1,title=.* regressed::", step.log
    )
    assert "::notice title=The comment was not written::A fork's pull request" in step.log


def test_a_failure_to_publish_changes_no_verdict_and_is_not_passed_over(job, github):
    for call in ("list_comments", "create_check"):
        github.before(call, Refusal(503, "Unavailable", {"Retry-After": "600"}))
    step = job(PULL)
    assert step.status == 0
    assert step.log.count("::warning title=") == 2


def test_without_the_permission_to_compare_a_regression_does_not_pass(job, project, github, model, stored):
    example.break_tool(project)
    github.permissions -= {"actions"}
    step = job(PULL)
    assert (step.status, model.requests, github.checks[0]["conclusion"]) == (2, [], "action_required")
    assert "give the job the permission `actions: read`" in github.comments[0]["body"]


def test_a_pull_request_never_passes_because_its_reference_could_not_be_fetched(job, github):
    github.before("list_artifacts", Refusal(503, "Unavailable", {"Retry-After": "600"}))
    step = job(PULL)
    assert step.status == 3
    assert "GitHub answered 503" in step.summary


@pytest.mark.parametrize(
    ("trigger", "trials"),
    [
        (on_branch("schedule", sha(2)), 3),
        (on_branch("workflow_dispatch", sha(2), "next"), 1),
        (merge_group(sha(2), base=sha(1)), 1),
        (release(sha(2), "v1"), 1),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_other_events_get_a_check_run_and_no_comment(job, github, trigger, trials):
    assert job(trigger, extra_args="--mcp-only").status == 0
    assert job.results()["metadata"]["config"]["trials"] == trials
    assert ([check["head_sha"] for check in github.checks], github.comments) == ([sha(2)], [])


def test_a_bad_config_is_reported_everywhere(job, project, github):
    (project / "mcpbr.yaml").write_text("mcp_server: {command: x}\nmodle: haiku\n")
    step = job(PULL)
    sentence = "mcpbr.yaml:2: unknown key `modle`. The nearest valid one is `model`."
    assert (step.status, step.outputs) == (
        2,
        {"conclusion": "action_required", "verdict": "error", "exit-code": "2"},
    )
    assert f"::error title=mcpbr-action::{sentence}\n" in step.log
    assert "2: unknown key `modle`." in step.summary
    assert github.comments[0]["body"].endswith(step.summary)
    assert github.checks[0]["conclusion"] == "action_required"


@pytest.mark.parametrize(
    ("inputs", "sentence"),
    [
        ({"config": "../event.json"}, "outside the checkout"),
        ({"budget": "$5"}, "is not a valid float"),
        ({"id": "a/b"}, "The input `id` may hold"),
        ({"extra_args": "--prompt 'open"}, "no closing quotation"),
        ({"comment_template": "absent.j2"}, "Cannot read the comment template absent.j2"),
        ({"comment_template": "broken.j2"}, "The comment template fails at line 1"),
        ({"output_dir": "."}, "holds other files"),
        ({"output_dir": "tasks"}, "holds other files"),
        ({"output_dir": "**"}, "may not hold"),
        ({"fail_on": "regresion"}, "The nearest valid one is `regression`"),
        ({"server": "npm ci && node x.js"}, "one command, with no shell"),
        ({"server": "node 'x.js"}, "Cannot split the command"),
        ({"reference": "v9"}, "artifact for `v9`"),
        ({"reference": "main", "extra_args": "--baseline-results old"}, "not both"),
    ],
    ids=lambda value: "" if isinstance(value, dict) else value,
)
def test_bad_input_is_exit_2_before_any_spend(job, project, model, inputs, sentence):
    (project / "broken.j2").write_text("{{ nothing }}")
    step = job(PULL, **inputs)
    assert (step.status, model.requests) == (2, [])
    assert re.search(rf"(?m)^::error .*{re.escape(sentence)}", step.log)


def test_pull_request_target_is_refused_before_anything_is_asked(job, github):
    step = job(pull_request(sha(2), base=sha(1), name="pull_request_target"))
    assert (step.status, github.calls) == (2, [])
    assert "this repository's secrets" in step.summary


def test_a_key_that_is_merely_forgotten_is_exit_2(job):
    step = job(PULL, anthropic_api_key="", fail_on="never")
    assert (step.status, step.outputs["results-path"]) == (2, "")
    assert "ANTHROPIC_API_KEY" in step.summary


def test_the_config_cannot_read_the_token_under_any_name(job, project):
    (project / "mcpbr.yaml").write_text("mcp_server: {command: echo, args: ['${COPY}']}\n")
    step = job(PULL, env={"COPY": TOKEN})
    assert step.status == 2
    assert "${COPY} holds the model key" in step.log
