import pytest

from mcpbr_action.gate.follow_up import FollowUp
from mcpbr_action.gate.totals import lift
from mcpbr_action.gate.verdict import compare_saved, conclude
from mcpbr_action.record.gate_settings import GateConfig
from mcpbr_action.record.messages import Usage
from mcpbr_action.record.trial import Difference
from mcpbr_action.util.errors import UsageError
from tests.support.outcomes import run_of, settle


def gated(before, now, **further):
    """The run after the gate has had the further trials that it asks for."""
    reference, run = run_of(before), run_of(now)
    settle(FollowUp(run, reference), run, further)
    return conclude(run, reference, 0)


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


def test_a_flaky_task_that_only_fails_since_a_result_changed_is_suspected_and_fails_nothing():
    reference, run = run_of({"t": "++-"} | steady(100, "+++")), run_of({"t": "-"} | steady(100, "+"))
    run.tasks[0].mcp.trials[0].difference = Difference(kind="result", tool="search")
    settle(FollowUp(run, reference), run, {"t": "-"})
    run = conclude(run, reference, 0)
    assert (run.verdict, changes(run)["t"], str(run.comparison.tasks[0].now)) == (
        "pass",
        "suspected",
        "0 of 4",
    )


def test_a_replay_that_was_graded_differently_counts_and_is_also_run_live():
    reference, run = run_of({"t": "+--"}), run_of({"t": "-"})
    run.tasks[0].mcp.trials[0].difference = Difference(kind="grade")
    settle(FollowUp(run, reference), run, {"t": "+"})
    assert (str(run.tasks[0].mcp.planned), str(run.tasks[0].mcp.tally)) == ("0 of 1", "1 of 2")


@pytest.mark.parametrize("name", ["added", "edited"])
def test_a_new_or_edited_scenario_that_fails_is_no_regression(name):
    reference, run = run_of({"edited": "+++", "known": "---"}), run_of({name: "-", "known": "-"})
    run.tasks[0].fingerprint = "another"
    run.tasks[0].must_pass = run.tasks[1].must_pass = True
    assert FollowUp(run, reference).for_the_verdict() == []
    concluded = conclude(run, reference, 0)
    assert (concluded.verdict, [task.instance_id for task in concluded.failed_scenarios]) == ("pass", [name])


def test_a_changed_task_or_model_is_not_compared():
    reference, run = run_of({"t": "+++"}), run_of({"t": "-"})
    run.tasks[0].fingerprint, run.metadata.config.model = "edited", "another"
    assert FollowUp(run, reference).for_the_verdict() == []
    (task,) = conclude(run, reference, 0).comparison.tasks
    assert (task.change, task.detail) == ("not comparable", "Differs in: `model`, the task itself.")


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


def test_a_broad_decline_fails_though_every_task_can_still_pass():
    now = steady(20, "+") | steady(9, "-")
    run = gated(steady(20, "+++"), now, **steady(9, "+"))
    assert (run.regressions, [problem.title for problem in run.problems]) == (
        [],
        ["The pass rate fell by 45 points"],
    )
    # Each of the nine failures had one chance in four of falling in this run.
    assert run.comparison.decline.p_value == pytest.approx(0.25**9)


def test_a_replayed_trial_is_no_evidence_and_one_that_went_live_is_paired_with_its_recording():
    reference, run = run_of(steady(12, "-++")), run_of(steady(12, "-"))
    for before, now in zip(reference.tasks, run.tasks, strict=True):
        before.mcp.trials[0].sample = now.mcp.trials[0].sample = before.instance_id
    # Its other recordings are played too, or the run would seem to score below its reference.
    wanted = FollowUp(run, reference).for_the_verdict()
    assert [(slot.number, slot.confirming) for slot in wanted] == [(2, False), (3, False)] * 12
    assert conclude(run, reference, 0).comparison.decline is None
    for trial in run.trials("mcp"):
        trial.sample, trial.branched_from = "new", trial.sample
    assert conclude(run, reference, 0).comparison.decline.p_value == 1


@pytest.mark.parametrize(("threshold", "verdict"), [(0.09, "fail"), (0.1, "pass")])
def test_the_threshold_is_the_allowed_share_of_confirmed_regressions(threshold, verdict):
    reference, run = run_of(steady(10, "+++")), run_of(steady(10, "+") | steady(1, "-"))
    run.metadata.gate = GateConfig(regression_threshold=threshold)
    settle(FollowUp(run, reference), run, steady(1, "-"))
    run = conclude(run, reference, 0)
    assert (run.verdict, run.regressions) == (verdict, ["steady-0"])


def test_saved_runs_with_too_few_trials_raise_a_suspicion_and_no_alarm():
    run = compare_saved(run_of(steady(10, "+++")), run_of(steady(10, "+") | steady(1, "-")), "main")
    assert (run.verdict, changes(run)["steady-0"]) == ("pass", "suspected")
    with pytest.raises(UsageError, match="no task in common"):
        compare_saved(run_of({"a": "+"}), run_of({"b": "+"}), "main")


@pytest.mark.parametrize(
    ("limits", "fails"),
    [
        ({"min_pass_rate": 0.5, "min_lift": 50, "max_token_increase": "25%"}, False),
        ({"min_pass_rate": 0.6}, True),
        ({"min_lift": 51}, True),
        ({"max_token_increase": "24%"}, True),
    ],
)
def test_limits_gate_on_the_figures_and_never_on_time(limits, fails):
    reference, run = run_of({"a": "+++", "b": "---"}), run_of({"a": "+", "b": "-"}, {"a": "-", "b": "-"})
    for each, tokens, seconds in ((reference, 1000, 1), (run, 1250, 500)):
        for trial in each.trials("mcp"):
            trial.usage, trial.seconds = Usage(input=tokens), seconds
    run.metadata.gate = GateConfig(**limits)
    assert [problem.kind for problem in conclude(run, reference, 0).problems] == ["limit"] * fails


def test_repeats_give_pass_at_k_and_pass_all_k():
    repeats = conclude(run_of({"a": "+++", "b": "+--", "c": "---", "d": "++-"}), None, 0).summary.mcp.repeats
    assert (repeats.k, repeats.pass_rate, repeats.pass_at_k, repeats.pass_all_k) == (3, 0.5, 0.75, 0.25)
