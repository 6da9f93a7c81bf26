"""The further trials that a verdict needs."""

from collections import Counter
from collections.abc import Iterator

from mcpbr_action.gate.case import Call, Case, calls_of
from mcpbr_action.gate.comparison import Gate, lost_its_score
from mcpbr_action.gate.decline import FALSE_ALARM_RATE, not_tried_on_the_base
from mcpbr_action.gate.inquiry import ERRORS_OF_A_SHAKY_CALL, Ruling
from mcpbr_action.gate.streaks import LONGEST_STREAK, next_round
from mcpbr_action.record.run import Run, TaskResult
from mcpbr_action.record.trial import NO_FLUKE, Slot, Tally, Trial

# A task that keeps ending with no score would be asked for without end.
_MOST_UNSCORED = 2
# No trial can follow the merge, so a shard asks the base at the first sign of a decline.
_DECLINE_IN_A_SHARD = 0.2


class FollowUp:
    """Reads `run` afresh on every call, so it follows a run in progress."""

    def __init__(self, run: Run, reference: Run | None) -> None:
        self._run = run
        self._reference = reference
        self._gate = Gate(run, reference)

    def for_the_verdict(self) -> list[Slot]:
        """All of one arm, because two servers on this machine may want the same port."""
        cases = self._gate.cases()
        if unplayed := [slot for case in cases.values() for slot in _other_recordings(case)]:
            return unplayed
        rulings = self._gate.rulings(cases)
        crashes = {task.instance_id: more for task, more in crashing(self._run, self._reference)}
        control, here = [], []
        for task_id, case in cases.items():
            ruling = rulings.get(task_id, Ruling("unchanged"))
            asks_about_a_crash = task_id in crashes and case.on_base and not case.controls
            control += _on_the_control(case, ruling.control or asks_about_a_crash, ruling.call)
            count = ruling.here or crashes.get(task_id) or _needs_a_second_look(case)
            here += _further(case, count, ruling.call)
        return control or here or self._for_a_decline(cases, rulings)

    def for_improvements(self) -> list[Slot]:
        cases = self._gate.cases()
        wanted = self._gate.improvements(cases)
        return [slot for task_id, count in wanted.items() for slot in _further(cases[task_id], count, None)]

    def _for_a_decline(self, cases: dict[str, Case], rulings: dict[str, Ruling]) -> list[Slot]:
        found = self._gate.decline(cases, rulings) if self._run.has_base else None
        if not found or found.p_value > (_DECLINE_IN_A_SHARD if self._run.shard else FALSE_ALARM_RATE):
            return []
        asked = (case for case in cases.values() if case.recordings)
        return [slot for case in asked for slot in _control_slots(case, not_tried_on_the_base(case))]


def _other_recordings(case: Case) -> list[Slot]:
    """The reference's further trials of a task that has replayed, where they could show more."""
    trials, recordings = case.task.served.trials, case.recordings
    if not trials or trials[-1].confirming or not all(t.branched_from for t in case.evidence):
        return []
    # With only some of a flaky task's, an unchanged server would seem to score differently.
    flaky = not case.evidence and len({(trial.outcome, trial.answer_passed) for trial in recordings}) > 1
    routes, slots = {trial.route for trial in recordings[: trials[-1].number]}, []
    for number, recording in enumerate(recordings, 1):
        if number > trials[-1].number and (flaky or not recording.route or recording.route not in routes):
            routes.add(recording.route)
            slots.append(Slot(task_id=recording.task_id, arm="mcp", number=number))
    return slots


def _needs_a_second_look(case: Case) -> bool:
    trials = case.task.served.trials
    regraded = any(trial.difference and trial.difference.kind == "grade" for trial in trials)
    return lost_its_score(case) or (regraded and not any(trial.confirming for trial in trials))


def _further(case: Case, count: int, call: Call | None) -> list[Slot]:
    served = case.task.served
    unscored = len(served.trials) - served.tally.total
    enough = sum(trial.confirming for trial in served.trials) >= LONGEST_STREAK
    if not (count and served.trials) or unscored >= _MOST_UNSCORED or enough:
        return []
    start, repeats = served.trials[-1].number + 1, _recording_to_go_on_from(case, call)
    # A trial that stands in for one with no score was not chosen by its result.
    confirming = served.planned.total > 0
    there = calls_of(case.controls).get(call, Tally()) if call else case.control
    first = Slot(
        task_id=case.task.instance_id,
        arm="mcp",
        number=start,
        confirming=confirming,
        repeats=repeats,
        after_the_base=case.on_base and there.passed > 0,
    )
    return [first.model_copy(update={"number": number}) for number in range(start, start + count)]


def _recording_to_go_on_from(case: Case, call: Call | None) -> int | None:
    """One that leads to what changed. Those turns are free, and a new trial might go another way."""
    for trial in case.failures:
        source = case.recording_of(trial)
        if not source or (trial.difference and trial.difference.kind == "grade"):
            continue
        for number, each in enumerate(case.recordings, 1):
            same_way = each is source or (each.route and each.route == source.route)
            # The turns of one that failed may be why it did, and one that erred alike would only replay.
            went_well = each.outcome == "passed" or (trial.server_fault and not each.server_fault)
            tells = calls_of([each]).get(call, Tally()).passed if call else went_well
            if same_way and tells:
                return number
    return None


def _on_the_control(case: Case, count: int, call: Call | None) -> list[Slot]:
    """Plays the failures there, each as often as any other."""
    # With no key a control ends with no score, but has shown whether a call works.
    unscored = [trial for trial in case.controls if not (trial.scored or (call and trial.needs_live_run))]
    if not count or len(unscored) >= _MOST_UNSCORED or len(case.controls) >= LONGEST_STREAK:
        return []
    sources = [t for t in case.failures if call in calls_of([t])] if call else case.unlike_the_control
    played = Counter(trial.repeats for trial in case.controls)
    return _control_slots(case, sorted(sources, key=lambda trial: played[trial.number])[:count])


def _control_slots(case: Case, sources: list[Trial]) -> list[Slot]:
    start = case.controls[-1].number + 1 if case.controls else 1
    return [
        Slot(task_id=source.task_id, arm="control", number=number, repeats=source.number)
        for number, source in enumerate(sources, start)
    ]


def crashing(run: Run, reference: Run | None) -> Iterator[tuple[TaskResult, int]]:
    """Each task whose every trial was ended by the server, and how many more would confirm it.

    That needs no reference to be a failure. It is none if the earlier server always crashes too.
    """
    before = {task.instance_id: task.served for task in reference.tasks} if reference else {}
    for task in run.tasks:
        scored = [trial for trial in task.served.trials if trial.scored]
        if not (scored and all(trial.server_fault for trial in scored)):
            continue
        earlier = task.control if run.has_base and task.control else before.get(task.instance_id)
        crashed = [trial.server_fault for trial in (earlier.trials if earlier else ()) if trial.scored]
        if not (crashed and all(crashed)):
            yield task, next_round(len(scored), ERRORS_OF_A_SHAKY_CALL if any(crashed) else NO_FLUKE)
