"""The further trials that a verdict needs."""

from collections.abc import Iterator

from mcpbr_action.gate.comparison import Gate
from mcpbr_action.record.run import Run, TaskResult
from mcpbr_action.record.trial import NO_FLUKE, Slot

# A task that keeps ending with no score would be asked for without end.
_MOST_UNSCORED = 2


class FollowUp:
    """Reads `run` afresh on every call, so it follows a run in progress."""

    def __init__(self, run: Run, reference: Run | None) -> None:
        self._run = run
        self._reference = reference
        self._gate = Gate(run, reference) if reference else None

    def for_the_verdict(self) -> list[Slot]:
        if self._gate and (rest := self._gate.unplayed()):
            return [Slot(task_id=task_id, arm="mcp", number=number) for task_id, number in rest]
        counts = self._gate.trials_for_regressions() if self._gate else {}
        for task, more in crashing(self._run, self._reference):
            counts[task.instance_id] = counts.get(task.instance_id) or more
        return self._slots(counts)

    def for_improvements(self) -> list[Slot]:
        return self._slots(self._gate.trials_for_improvements() if self._gate else {})

    def _slots(self, counts: dict[str, int]) -> list[Slot]:
        return [slot for task in self._run.tasks for slot in _further(task, counts.get(task.instance_id, 0))]


def _further(task: TaskResult, count: int) -> list[Slot]:
    trials = task.served.trials
    if not (count and trials) or len(trials) - task.served.tally.total >= _MOST_UNSCORED:
        return []
    first, start = trials[0], trials[-1].number + 1
    only_replayed = first.branched_from and first.replayed_turns == first.turns
    repeats = first.number if only_replayed and all(trial.server_fault for trial in trials) else None
    # A trial that stands in for one with no score was not chosen by its result.
    confirming = task.served.planned.total > 0
    return [
        Slot(task_id=task.instance_id, arm="mcp", number=number, confirming=confirming, repeats=repeats)
        for number in range(start, start + count)
    ]


def crashing(run: Run, reference: Run | None) -> Iterator[tuple[TaskResult, int]]:
    """Each task whose every trial was ended by the server, and how many more would confirm it.

    That needs no reference to be a failure.
    """
    known = {trial.task_id for trial in reference.trials("mcp") if trial.server_fault} if reference else set()
    for task in run.tasks:
        scored = [trial for trial in task.served.trials if trial.scored]
        if scored and all(trial.server_fault for trial in scored) and task.instance_id not in known:
            yield task, max(0, NO_FLUKE - len(scored))
