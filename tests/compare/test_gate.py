import pytest

from mcpbr_action.compare.followup import FollowUp
from mcpbr_action.compare.lift import lift
from mcpbr_action.compare.verdict import conclude
from tests.support.outcomes import run_of, settle


def gated(before, now, **further):
    """The run after the gate has had the further trials that it asks for."""
    reference, run = run_of(before), run_of(now)
    settle(FollowUp(run, reference), run, further)
    return conclude(run, reference, [], 0)


def changes(run):
    return {task.task_id: task.change for task in run.comparison.tasks}


def steady(count, outcomes):
    return {f"steady-{number}": outcomes for number in range(count)}


def test_each_kind_of_change():
    before = {"broke": "+++", "fluke": "+++", "shaky": "+-+", "fixed": "---", "same": "+++", "gone": "+++"}
    now = {"broke": "-", "fluke": "-", "shaky": "-", "fixed": "+", "same": "+", "added": "-"}
    run = gated(before, now, broke="-", fluke="-+", fixed="+", shaky="--+")
    assert changes(run) == {
        "broke": "regressed",
        "fluke": "flaky",
        "shaky": "flaky",
        "fixed": "improved",
        "same": "unchanged",
        "added": "new",
        "gone": "removed",
    }
    assert (run.verdict, run.regressions) == ("fail", ["broke"])


def test_a_larger_or_noisier_suite_needs_a_longer_streak_and_a_wide_breakage_a_shorter_one():
    def streak(before, now):
        run = gated({"t": "+++"} | before, {"t": "-"} | now, **dict.fromkeys(["t", *now], "-"))
        return run.comparison.tasks[0].now.total

    small, large = (streak(steady(count, "+++"), steady(count, "+")) for count in (10, 300))
    shaky = {f"shaky-{number}": "+-+" for number in range(20)}
    noisy = streak(steady(10, "+++") | shaky, steady(10, "+") | dict.fromkeys(shaky, "+"))
    assert streak(steady(10, "+++"), steady(10, "-")) == 3 < small < min(large, noisy)


def test_a_suspect_that_cannot_be_tried_again_is_an_error_and_not_a_regression():
    run = gated({"t": "+++"}, {"t": "-"}, t="!")
    assert (run.verdict, run.regressions, changes(run)) == ("error", [], {"t": "suspected"})


@pytest.mark.parametrize(("errors", "verdict"), [(2, "pass"), (3, "error")])
def test_a_few_errors_are_left_out_and_many_are_no_result(errors, verdict):
    run = gated(steady(20, "---"), steady(20, "-") | steady(errors, "!"))
    assert (run.verdict, run.summary.mcp.rate, run.summary.mcp.errors) == (verdict, 0, errors)
    assert run.complete == (verdict == "pass")


@pytest.mark.parametrize(("retried", "verdict"), [("!", "error"), ("+", "pass"), ("-", "fail")])
def test_a_task_that_passed_and_now_has_no_score_is_tried_again(retried, verdict):
    assert gated({"t": "+++"} | steady(20, "+++"), {"t": "!"} | steady(20, "+"), t=retried).verdict == verdict


def test_a_task_that_mostly_passed_regresses_only_where_a_streak_can_show_it():
    assert gated({"t": "++-"}, {"t": "-"}, t="-").regressions == ["t"]
    among_many = gated({"t": "++-"} | steady(100, "+++"), {"t": "-"} | steady(100, "+"))
    assert (among_many.regressions, changes(among_many)["t"]) == ([], "flaky")


def test_a_changed_task_or_model_is_not_compared():
    reference, run = run_of({"t": "+++"}), run_of({"t": "-"})
    run.tasks[0].fingerprint, run.metadata.config.model = "edited", "another"
    assert FollowUp(run, reference).for_the_verdict() == []
    (task,) = conclude(run, reference, [], 0).comparison.tasks
    assert (task.change, task.detail) == ("not comparable", "Differs in: model, the task itself.")


@pytest.mark.parametrize(
    ("wins", "losses", "ties", "reading"),
    [
        (3, 0, 0, "cannot tell"),
        (8, 0, 2, "helps"),
        (0, 8, 2, "hurts"),
        (6, 4, 10, "cannot tell"),
        (0, 0, 9, "cannot tell"),
    ],
)
def test_the_lift_says_only_what_the_tasks_show(wins, losses, ties, reading):
    pairs = ["+-"] * wins + ["-+"] * losses + ["++"] * ties
    arms = ({str(number): pair[side] for number, pair in enumerate(pairs)} for side in (0, 1))
    found = lift(run_of(*arms).tasks)
    assert (found.reading, found.points) == (reading, pytest.approx(100 * (wins - losses) / len(pairs)))
    assert found.low <= found.points <= found.high
    assert (found.tasks_needed or 0) > len(pairs) if reading == "cannot tell" else found.tasks_needed is None


def test_a_task_with_an_error_in_either_arm_leaves_the_lift():
    assert lift(run_of({"a": "+", "b": "+", "c": "!"}, {"a": "+", "b": "!", "c": "+"}).tasks).tasks == 1
