"""A run against its reference, task by task."""

from mcpbr_action.compare.streaks import Streak, failing_streaks, noise_of, passing_streaks
from mcpbr_action.compare.totals import totals
from mcpbr_action.core.record import Change, Comparison, Run, Settings, TaskChange, TaskResult, Totals
from mcpbr_action.core.trial import Tally

# What must be equal for a difference between two runs to be the server's doing.
_CONDITIONS = ("model", "agent_harness", "agent_prompt", "timeout_seconds", "max_iterations")


def differing_settings(now: Settings, before: Settings) -> list[str]:
    return [name for name in _CONDITIONS if getattr(now, name) != getattr(before, name)]


class Gate:
    """Only the reference is read once, so `run` may still be in progress."""

    def __init__(self, run: Run, reference: Run) -> None:
        self._run = run
        self._reference = reference
        self._before = {task.instance_id: task for task in reference.tasks}
        self.differences = differing_settings(run.metadata.config, reference.metadata.config)
        self.comparable = {
            task.instance_id: before
            for task in run.tasks
            if (before := self._before.get(task.instance_id)) and not self._obstacles(task, before)
        }
        """The reference's result for each task that can be compared."""
        self._tallies = {task_id: task.served.planned for task_id, task in self.comparable.items()}
        self._noise = noise_of(self._tallies.values())

    def doubts(self) -> dict[str, int]:
        """By task, how many more trials would confirm or clear what may be a regression."""
        counts = {task_id: streak.more for task_id, streak in self._streaks()[0].items()}
        return counts | {task.instance_id: 1 for task in self._run.tasks if self._lost_its_score(task)}

    def hopes(self) -> dict[str, int]:
        """The same for what may be an improvement."""
        return {task_id: streak.more for task_id, streak in self._streaks()[1].items()}

    def _lost_its_score(self, task: TaskResult) -> bool:
        """A change can break a task so that its verifier gives no answer at all."""
        before = self._tallies.get(task.instance_id)
        return before is not None and before.rate > 0.5 and task.served.outcome == "error"

    def comparison(self) -> Comparison:
        failing, passing = self._streaks()
        here = {task.instance_id for task in self._run.tasks}
        changes = [self._change(task, failing, passing) for task in self._run.tasks]
        changes += [
            TaskChange(task_id=task_id, change="removed", before=task.served.planned)
            for task_id, task in self._before.items()
            if task_id not in here
        ]
        return Comparison(
            reference=self._reference.metadata.origin,
            totals=totals(list(self.comparable.values()), "mcp") or Totals(),
            tool_tokens=self._reference.server.tool_tokens if self._reference.server else None,
            tasks=changes,
        )

    def _obstacles(self, task: TaskResult, before: TaskResult) -> list[str]:
        return self.differences + (["the task itself"] if task.fingerprint != before.fingerprint else [])

    def _streaks(self) -> tuple[dict[str, Streak], dict[str, Streak]]:
        pairs = {
            task.instance_id: (before, task.served.tally)
            for task in self._run.tasks
            if (before := self._tallies.get(task.instance_id)) and before.total
        }
        return failing_streaks(pairs, self._noise), passing_streaks(pairs, self._noise)

    def _change(self, task: TaskResult, failing: dict[str, Streak], passing: dict[str, Streak]) -> TaskChange:
        task_id, now = task.instance_id, task.served
        earlier = self._before.get(task_id)
        before = earlier.served.planned if earlier else Tally()
        change: Change
        detail = ""
        if earlier is None:
            change = "new"
        elif obstacles := self._obstacles(task, earlier):
            change, detail = "not comparable", f"Differs in: {', '.join(obstacles)}."
        elif self._lost_its_score(task):
            change, detail = "suspected", now.error or ""
        elif not before.total or not now.tally.total:
            change = "unmeasured"
        elif task_id in failing:
            change = "regressed" if failing[task_id].confirmed else "suspected"
            detail = next(trial.reason for trial in now.trials if trial.scored)
        elif task_id in passing and passing[task_id].confirmed:
            change = "improved"
        else:
            change = (
                "flaky"
                if 0 < before.passed + now.tally.passed < before.total + now.tally.total
                else "unchanged"
            )
        return TaskChange(task_id=task_id, change=change, before=before, now=now.tally, detail=detail)


def require_comparable(gate: Gate, name: str) -> None:
    pass
