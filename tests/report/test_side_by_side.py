"""`compare` on runs whose models differ."""

import json

import pytest

from mcpbr_action.record.run import Settings, ToolTotals
from mcpbr_action.report.markdown import render_side_by_side
from mcpbr_action.report.side_by_side import SideBySide
from mcpbr_action.util.errors import UsageError
from tests.support.project import command
from tests.support.runs import make_run, make_task


def run_on(model, outcomes, errors=0, **settings):
    tools = [ToolTotals(name="search", calls=4, errors=errors, share_of_trials=1)]
    tasks = [make_task(name, letters) for name, letters in outcomes.items()]
    return make_run(tasks, summary={"tools": tools}, metadata={"config": Settings(model=model, **settings)})


ONE = run_on("one", {"easy": "PP", "hard": "FF", "split": "PPP", "lost": "P"})
TWO = run_on("two", {"easy": "PP", "hard": "FF", "split": "FFPppp", "lost": "E"}, errors=3)


@pytest.fixture
def compare(tmp_path):
    for name, run in {"one": ONE, "two": TWO}.items():
        (tmp_path / f"{name}.json").write_text(run.model_dump_json())
    return lambda *argv: command("compare", "one.json", "two.json", *argv, cwd=tmp_path)


def test_they_are_shown_by_task_and_by_tool_with_no_verdict(compare):
    done = compare()
    text = " ".join(done.stdout.split())
    assert (done.returncode, "PASS" in text) == (0, False)
    assert "(differ: 1, all fail: 1, not all scored: 1, all pass: 1)" in text
    assert "Task `one` `two` Models `split` 3 of 3 1 of 3 differ" in text
    assert "`search` 4 calls 4 calls, 3 failed" in text


def test_more_than_two_come_as_data(compare):
    data = json.loads(compare("one.json", "--json").stdout)
    assert data["models"] == ["one", "two", "one"]
    assert [tally["passed"] for tally in data["tasks"]["split"]] == [3, 1, 3]


def test_a_gate_that_was_asked_for_is_refused_and_not_passed(compare):
    done = compare("--fail-on=regression")
    assert (done.returncode, "Nothing can be compared" in done.stderr) == (2, True)


def test_what_else_differs_is_said_and_an_edited_task_is_left_out():
    other = run_on("a|b <i>", {"easy": "P", "hard": "P"}, max_iterations=3)
    other.tasks[1].fingerprint = "edited"
    report = SideBySide.of([ONE, other])
    page = render_side_by_side(report)
    assert list(report.tasks) == ["easy"]
    assert "also differ in max_iterations" in page and "3 tasks that the runs do not share" in page
    assert "| `easy` | 2 of 2 | 1 of 1 | all pass |" in page and "<i>" not in page
    with pytest.raises(UsageError, match="no task in common"):
        SideBySide.of([ONE, run_on("two", {"other": "P"})])
