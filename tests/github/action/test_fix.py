"""The input `fix`."""

import difflib
import shutil

import pytest

from mcpbr_action.demo.scripted_model import Refusal, ScriptedModel
from tests.support.act import KEY
from tests.support.act.job import Job
from tests.support.github_events import pull_request, sha
from tests.support.misleading import GOOD, MISLEADING, TRUE, Misleading, policy

PULL = pull_request(sha(2), base=sha(1))


@pytest.fixture
def depot(tmp_path, runner_image, github):
    made = Misleading(tmp_path / "depot")
    made.configure({"command": "python3", "network": "none"})
    lines = made.server.read_text().splitlines(keepends=True)
    base = [line.replace(MISLEADING, TRUE) for line in lines]
    github.patches["server.py"] = "".join(list(difflib.unified_diff(base, lines))[2:])
    return made


def test_a_proven_wording_is_offered_and_the_verdict_stands(tmp_path, depot, github):
    depot.ask(stock=6, supplier=0)
    with ScriptedModel(policy(GOOD), KEY) as model:
        job = Job(tmp_path, depot.root, github, model)
        step = job(PULL, fix="suggest")
    assert (step.status, github.checks[0]["conclusion"]) == (1, "failure")
    assert "### Proven: a new wording for `stock_level`." in github.comments[0]["body"]
    (suggestion,) = github.review_comments
    assert suggestion["body"].endswith(f'```suggestion\n    """{GOOD}"""\n```')
    assert MISLEADING in depot.server.read_text().split("\n")[suggestion["line"] - 1]
    assert float(step.outputs["cost"]) > 2 * job.results()["summary"]["spent"]


def test_a_re_run_offers_the_same_wording_and_pays_for_nothing_again(tmp_path, depot, github):
    depot.ask(stock=2, supplier=0)
    with ScriptedModel(policy(GOOD), KEY) as model:
        job = Job(tmp_path, depot.root, github, model)
        first = job(PULL, fix="suggest")
        job.upload()
        shutil.rmtree(first.outputs["results-path"])
        model.requests.clear()
        again = job(PULL, fix="suggest", run_id=job.run_id, env={"GITHUB_RUN_ATTEMPT": 2})
    assert (model.requests, again.outputs["cost"]) == ([], first.outputs["cost"])
    assert "### Not proven" in again.summary
    assert github.review_comments == []


def test_it_spends_only_when_asked_and_its_failure_costs_no_report(tmp_path, depot, github):
    def refusing_to_write(request):
        if "may_rewrite" in request.prompt:
            raise Refusal(400, "No writing today.")
        return policy()(request)

    depot.ask(stock=1, supplier=0)
    with ScriptedModel(refusing_to_write, KEY) as model:
        job = Job(tmp_path, depot.root, github, model)
        assert (job(PULL, fix="yes").status, model.requests) == (2, [])
        assert (job(PULL).status, "may_rewrite" in str(model.requests)) == (1, False)
        assert job(PULL, fix="suggest").status == 1
        assert "Stopped early." in github.comments[0]["body"]
        depot.describe("Stock level: stock.")
        model.requests.clear()
        assert (job(PULL, fix="suggest").status, "may_rewrite" in str(model.requests)) == (0, False)
