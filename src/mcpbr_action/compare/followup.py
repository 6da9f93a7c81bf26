"""The further trials that a verdict needs."""

from mcpbr_action.compare.crashes import crashing
from mcpbr_action.compare.gate import Gate
from mcpbr_action.core.record import Run
from mcpbr_action.core.trial import Slot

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
        counts = self._gate.doubts() if self._gate else {}
        for task, more in crashing(self._run, self._reference):
            counts[task.instance_id] = counts.get(task.instance_id) or more
        return self._slots(counts)

    def for_improvements(self) -> list[Slot]:
        return self._slots(self._gate.hopes() if self._gate else {})

    def _slots(self, counts: dict[str, int]) -> list[Slot]:
        slots = []
        for task in self._run.tasks:
            trials = task.served.trials
            if (
                trials
                and task.instance_id in counts
                and len(trials) - task.served.tally.total < _MOST_UNSCORED
            ):
                # A trial that stands in for one with no score was not chosen by its result.
                confirming, first = task.served.planned.total > 0, trials[-1].number + 1
                crashed_in_replay = trials[0].branched_from and all(trial.server_fault for trial in trials)
                repeats = (
                    trials[0].number
                    if crashed_in_replay and trials[0].replayed_turns == trials[0].turns
                    else None
                )
                slots += [
                    Slot(
                        task_id=task.instance_id,
                        arm="mcp",
                        number=number,
                        confirming=confirming,
                        repeats=repeats,
                    )
                    for number in range(first, first + counts[task.instance_id])
                ]
        return slots
