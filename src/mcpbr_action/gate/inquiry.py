"""Whether a task that fails does so because of the change, and which trials would tell."""

from dataclasses import dataclass
from math import comb

from mcpbr_action.gate.case import Call, Case, calls_of
from mcpbr_action.gate.streaks import LONGEST_STREAK, Bar, next_round
from mcpbr_action.record.run import Change
from mcpbr_action.record.trial import NO_FLUKE, Tally

# The errors in a row that show a call to be broken, and those for one that has erred before.
ERRORS_OF_A_SOUND_CALL = 5
ERRORS_OF_A_SHAKY_CALL = 10
# A control that passes half of the time would fail as often as it did with no more than this chance.
_PLAINLY_FAILING = 0.02
_FAILURES_IN_AN_OUTAGE = 6


@dataclass(frozen=True)
class Ruling:
    change: Change
    here: int = 0
    """Further trials that are wanted with this run's server."""
    control: int = 0
    """And with the earlier one."""
    call: Call | None = None
    """The call that it rests on, if it rests on one."""


def inquire(case: Case, bar: Bar) -> Ruling | None:
    """None if nothing speaks against the task."""
    if case.task.is_call:
        return _about_a_packs_call(case)
    by_call, by_outcome = _about_a_call(case), _about_the_outcome(case, bar)
    if by_outcome and (by_outcome.change == "regressed" or not by_call):
        return by_outcome
    return by_call


def _about_a_packs_call(case: Case) -> Ruling | None:
    """No model has a part in it, so only a backend's blip has to be ruled out."""
    failures, before, control = len(case.failures), case.before, case.control
    if not failures or case.now.passed or not (case.on_base or before.rate > 0.5):
        return None
    # A blip is cheaper to rule out here, with no base built.
    if case.on_base and failures > 1:
        if control.total < NO_FLUKE:
            return Ruling("suspected", control=NO_FLUKE - control.total)
        if not control.passed:
            return Ruling("outage" if before.rate > 0.5 and not case.behind else "fails on the base")
        if control.rate <= 0.5:
            return Ruling("suspected")
    needed = ERRORS_OF_A_SHAKY_CALL if before.failed or control.failed else ERRORS_OF_A_SOUND_CALL
    needed = max(needed, failures + case.awaits_a_failure_after_the_base)
    return Ruling("regressed" if failures >= needed else "suspected", next_round(failures, needed))


def _about_a_call(case: Case) -> Ruling | None:
    """A call that worked and now always errs needs no statistics of the agent."""
    if not case.failing_calls:
        return None
    recorded, made = calls_of(case.recordings), calls_of(case.failures)
    on_base = calls_of(case.controls) if case.on_base else {}
    for call in case.failing_calls:
        then, there, errors = recorded.get(call, Tally()), on_base.get(call, Tally()), made[call].total
        if then.passed and there.total and not there.passed:
            # One error may be a blip, and a control that replays whole is free.
            look_again = len(case.controls) < NO_FLUKE and case.controls[-1].recorded is not None
            return Ruling("outage", control=int(look_again), call=call)
        # The agent may simply not make that call again.
        avoided = len(case.evidence) - errors > len(case.recordings) + NO_FLUKE
        if not (then.passed or there.passed) or avoided:
            continue
        # In turns with the trials here, so that an outage which comes or goes falls on both.
        if case.on_base and there.total < min(errors, NO_FLUKE) and len(case.controls) <= errors + NO_FLUKE:
            return Ruling("suspected", control=1, call=call)
        if case.on_base and not there.passed:
            continue
        needed = ERRORS_OF_A_SHAKY_CALL if then.failed or there.failed else ERRORS_OF_A_SOUND_CALL
        needed = max(needed, errors + case.awaits_a_failure_after_the_base)
        return Ruling("regressed" if errors >= needed else "suspected", next_round(errors, needed), call=call)
    return None


def _about_the_outcome(case: Case, bar: Bar) -> Ruling | None:
    if not case.failures or case.streak.passed or case.fails_as_it_did or not _is_worth_asking(case):
        return None
    if case.on_base:
        return _against_the_control(case, bar, Tally()) or _fails_on_the_base(case, bar)
    if case.has_control and not (case.before.rate > 0.5 and bar.streak(case.before)):
        # Calls that were never recorded reach the changed server, so this control cannot clear it.
        unclear = Ruling("suspected") if case.before.rate > 0.5 or case.failing_tool else None
        return _against_the_control(case, bar, case.before) or unclear
    return _against_the_reference(case, bar)


def _is_worth_asking(case: Case) -> bool:
    before, changed = case.before, any(not found.volatile for found in case.differences)
    # Scenarios are short, and are all meant to pass.
    doubtful_scenario = case.task.must_pass and (case.result_changed or (changed and before.passed > 0))
    if case.on_base and (not before.total or doubtful_scenario):
        return True
    return before.rate > 0.5 or (before.passed > 0 and case.result_changed and case.has_control)


def _against_the_reference(case: Case, bar: Bar) -> Ruling | None:
    streak = case.streak.total
    if needed := bar.streak_or_longest(case.before):
        return Ruling("regressed" if streak >= needed else "suspected", next_round(streak, needed))
    return Ruling("suspected", next_round(streak, NO_FLUKE + 1)) if case.result_changed else None


def _against_the_control(case: Case, bar: Bar, known: Tally) -> Ruling | None:
    """Both servers in turns, until they differ beyond chance. None once they plainly do not."""
    streak, control = case.streak.total, case.control
    needed = bar.streak(Tally(passed=known.passed + control.passed, total=known.total + control.total))
    if control.passed and needed and streak >= needed:
        return Ruling("suspected", here=1) if case.awaits_a_failure_after_the_base else Ruling("regressed")
    # A fluke is cheaper to rule out here, with no base built.
    if not case.controls and case.before.total and not case.result_changed and streak < NO_FLUKE:
        return Ruling("suspected", here=1)
    if _plainly_fails(case):
        return None
    if case.unlike_the_control and (not control.passed or control.total < streak):
        return Ruling("suspected", control=max(1, streak - control.total))
    # The control's next trials may shorten the streak, so half a round is enough.
    return Ruling(
        "suspected", here=next_round(streak // 2, streak // 2 + (needed or LONGEST_STREAK) - streak)
    )


def _plainly_fails(case: Case) -> bool:
    control = case.control
    if not control.passed and not case.before.passed:
        return control.total >= NO_FLUKE or not case.unlike_the_control
    if case.on_base and not control.passed and not case.unlike_the_control:
        return control.total >= NO_FLUKE
    chance = sum(comb(control.total, passes) for passes in range(control.passed + 1)) / 2**control.total
    return bool(chance <= _PLAINLY_FAILING)


def _fails_on_the_base(case: Case, bar: Bar) -> Ruling | None:
    """The change is not the cause. If the reference shows that something else is, name it."""
    if not case.before.total:
        matters = case.task.must_pass or any(trial.server_fault for trial in case.failures)
        return Ruling("fails on the base") if matters else None
    reliable = case.before.rate > 0.5
    # The server that passed is known to be gone from the base too, or may be.
    other_server = case.result_changed or (case.behind and bool(case.differences))
    if not (reliable or (other_server and case.before.passed and case.task.must_pass)):
        return None
    if case.control.passed or case.control_answers_as_recorded:
        return Ruling("suspected") if other_server else None
    streak = case.streak.total + sum(trial.scored and not trial.recorded for trial in case.controls)
    needed = bar.streak_or_longest(case.before)
    if other_server:
        needed = min(needed or _FAILURES_IN_AN_OUTAGE, _FAILURES_IN_AN_OUTAGE)
    if not needed or streak < needed:
        return Ruling("suspected", next_round(streak, needed)) if needed else None
    if not other_server:
        return Ruling("drifted")
    return Ruling("fails on the base" if case.behind else "outage")
