"""A model's refusal is counted and named, and is no evidence about the server."""

import json

import pytest

from mcpbr_action.demo.scripted_model import Answer, ScriptedModel
from mcpbr_action.record.store import read_run
from mcpbr_action.report.console import console_summary
from tests.run.faults.desk import ask_once, is_for_the_judge

REFUSAL = Answer([], "refusal", refused_as="cyber")


def refusing(*names):
    def policy(request):
        return REFUSAL if request.prompt.split()[-1] in names else ask_once(request)

    return ScriptedModel(policy)


def test_a_refused_task_is_no_regression_and_is_named_in_every_view(desk):
    desk.ask("one", "two", "three")
    with refusing() as model:
        desk.run(model, "-M", "--trials=1", out="main")
    with refusing("two") as model:
        run = desk.run(model, "--trials=1", "--baseline-results=main", "--fresh")
    assert (run.verdict, run.complete, [task.change for task in run.comparison.tasks]) == (
        "pass",
        True,
        ["unchanged", "unmeasured", "unchanged"],
    )
    served, bare = run.summary.mcp, run.summary.baseline
    assert (served.rate, served.total, served.refused, bare.refused, run.summary.lift.tasks) == (
        1,
        2,
        1,
        1,
        2,
    )
    assert "(category: cyber)" in run.tasks[1].mcp.trials[0].reason
    assert console_summary(run).startswith("PARTIAL: Partial result: the model refused 1 task")
    views = [(desk.root / "out" / name).read_text() for name in ("summary.md", "report.html", "junit.xml")]
    for view in (console_summary(run), *views):
        assert "two" in view.partition("The model refused 1 trial with the server, in ")[2][:30]


@pytest.mark.parametrize(
    ("arm", "check"), [("-M", {"must_not_call": "stock_level"}), ("-B", {"output_regex": "1840"})]
)
def test_a_run_that_is_mostly_refused_is_no_pass_and_no_reference(desk, arm, check):
    desk.ask("one", rubric=[check])
    with refusing("one") as model:
        run = desk.run(model, arm, "--trials=1")
    assert (run.verdict, run.complete, len(model.requests)) == ("error", False, 1)
    assert run.problems[0].title == "The model refused 1 of 1 task"


def test_the_judges_refusal_is_one_too(desk):
    desk.ask("one", rubric=[{"judge_criterion": "It gives a number."}])
    with ScriptedModel(lambda asked: REFUSAL if is_for_the_judge(asked.body) else ask_once(asked)) as model:
        (trial,) = desk.run(model, "-M", "--trials=1").trials("mcp")
    assert (trial.outcome, trial.refused, trial.reason[:17]) == ("skipped", True, "The judge refused")


def test_a_refusal_that_an_older_release_graded_is_no_evidence_either(desk):
    desk.ask("one", "two")
    with refusing() as model:
        desk.run(model, "-M", "--trials=1", out="main")
        stored = desk.results("main")
        stored["tasks"][0]["mcp"]["trials"][0] |= {"outcome": "failed", "stop": "refusal"}
        (desk.root / "main/results.json").write_text(json.dumps(stored))
        run = desk.run(model, "-M", "--trials=1", "--baseline-results=main")
    assert next(read_run(desk.root / "main").trials("mcp")).outcome == "failed"
    task = run.comparison.tasks[0]
    assert (task.change, task.before.total, task.replayed) == ("unmeasured", 0, False)
