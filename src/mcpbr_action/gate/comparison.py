"""A run against its reference, task by task."""

from statistics import fmean

from mcpbr_action.gate.decline import decline
from mcpbr_action.gate.experiment import differing_conditions, is_same_task
from mcpbr_action.gate.streaks import Streak, failing_streaks, noise_of, passing_streaks
from mcpbr_action.gate.totals import tool_totals, totals
from mcpbr_action.record.run import Change, Comparison, Run, TaskChange, TaskResult, Totals
from mcpbr_action.record.trial import Tally, Trial
from mcpbr_action.util.errors import UsageError

_TRIALS_AFTER_A_CHANGED_RESULT = 4


class Gate:
    """Only the reference is read once, so `run` may still be in progress."""

    def __init__(self, run: Run, reference: Run) -> None:
        self._run = run
        self._reference = reference
        self._before = {task.instance_id: task for task in reference.tasks}
        self._differences = [f"`{name}`" for name in differing_conditions(run.metadata, reference.metadata)]
        # A shard reckons with every task, so that the rate of false alarms holds for the whole run.
        self._fingerprints = (
            run.shard.tasks if run.shard else {task.instance_id: task.fingerprint for task in run.tasks}
        )
        self.comparable = {
            task_id: before
            for task_id, fingerprint in self._fingerprints.items()
            if (before := self._before.get(task_id)) and not self._obstacles(fingerprint, before)
        }
        """The reference's result for each task that can be compared."""
        tallies = {task_id: task.served.planned for task_id, task in self.comparable.items()}
        self._tallies = {task_id: tally for task_id, tally in tallies.items() if tally.total}
        self._noise = noise_of(self._tallies.values())
        self._known_samples = {trial.sample for trial in reference.trials("mcp") if trial.sample}

    def why_incomparable(self) -> str | None:
        """Completes "nothing can be compared, because …", if that is so."""
        if self._tallies:
            return None
        if self.comparable:
            return "the reference has no score with the server for these tasks"
        if not any(task_id in self._before for task_id in self._fingerprints):
            return "the two runs have no task in common"
        return (
            f"the runs differ in {', '.join(self._differences)}"
            if self._differences
            else "every task has changed"
        )

    def unplayed(self) -> list[tuple[str, int]]:
        """The remaining recordings of flaky tasks that replayed, by task and number.

        With one alone, an unchanged server would seem to score differently from its reference.
        """
        unplayed = []
        for task in self._run.tasks:
            if task.instance_id in self._tallies and task.served.trials and not self._evidence(task):
                recorded = self.comparable[task.instance_id].served.counted
                if len({(trial.outcome, trial.answer_passed) for trial in recorded}) > 1:
                    numbers = range(task.served.trials[-1].number + 1, len(recorded) + 1)
                    unplayed += [(task.instance_id, number) for number in numbers]
        return unplayed

    def trials_for_regressions(self) -> dict[str, int]:
        """By task, how many more trials would confirm or clear what may be a regression."""
        counts = {
            task_id: streak.more for task_id, streak in failing_streaks(self._pairs(), self._noise).items()
        }
        for task in self._run.tasks:
            trials = task.served.trials
            regraded = any(t.difference and t.difference.kind == "grade" for t in trials)
            if (
                self._lost_its_score(task)
                or (regraded and not any(trial.confirming for trial in trials))
                or (self._fails_since_a_result_changed(task) and len(trials) < _TRIALS_AFTER_A_CHANGED_RESULT)
            ):
                counts[task.instance_id] = counts.get(task.instance_id) or 1
        return counts

    def trials_for_improvements(self) -> dict[str, int]:
        """The same for what may be an improvement."""
        return {
            task_id: streak.more for task_id, streak in passing_streaks(self._pairs(), self._noise).items()
        }

    def comparison(self) -> Comparison:
        pairs = self._pairs()
        failing, passing = failing_streaks(pairs, self._noise), passing_streaks(pairs, self._noise)
        changes = [self._change(task, failing, passing) for task in self._run.tasks]
        changes += [
            TaskChange(task_id=task_id, change="removed", before=task.served.planned)
            for task_id, task in self._before.items()
            if task_id not in self._fingerprints
        ]
        both = [
            (self.comparable[task.instance_id].served.counted, counted)
            for task in self._run.tasks
            if task.instance_id in self._tallies and (counted := task.served.counted)
        ]
        earlier = [
            self.comparable[task.instance_id]
            for task in self._run.tasks
            if task.instance_id in self.comparable
        ]
        server = self._reference.server
        return Comparison(
            reference=self._reference.metadata.origin,
            totals=totals(earlier, "mcp") or Totals(),
            tool_tokens=server.tool_tokens if server else None,
            tools=tool_totals(earlier, server),
            token_growth=_token_growth(both),
            decline=decline(both),
            incomparable=self.why_incomparable() if self._run.tasks else None,
            tasks=changes,
        )

    def _obstacles(self, fingerprint: str, before: TaskResult) -> list[str]:
        return self._differences + ([] if is_same_task(fingerprint, before) else ["the task itself"])

    def _evidence(self, task: TaskResult) -> list[Trial]:
        """A replay of the reference's own trial shows nothing new."""
        return [trial for trial in task.served.trials if trial.sample not in self._known_samples]

    def _pairs(self) -> dict[str, tuple[Tally, Tally]]:
        now = {task.instance_id: Tally.of(self._evidence(task)) for task in self._run.tasks}
        return {task_id: (before, now.get(task_id) or Tally()) for task_id, before in self._tallies.items()}

    def _lost_its_score(self, task: TaskResult) -> bool:
        """A change can break a task so that its verifier gives no answer at all."""
        before = self._tallies.get(task.instance_id)
        return before is not None and before.rate > 0.5 and task.served.outcome == "error"

    def _fails_since_a_result_changed(self, task: TaskResult) -> bool:
        """It mostly passed, and has only failed since a result changed. Worth a look, if not a proof."""
        before, evidence = self._tallies.get(task.instance_id), self._evidence(task)
        now, causes = Tally.of(evidence), (trial.difference for trial in evidence if trial.difference)
        if not (before and before.rate > 0.5 and now.total and not now.passed):
            return False
        return any(cause.kind in ("result", "grade") and not cause.volatile for cause in causes)

    def _change(self, task: TaskResult, failing: dict[str, Streak], passing: dict[str, Streak]) -> TaskChange:
        task_id, served, evidence = task.instance_id, task.served, self._evidence(task)
        earlier = self._before.get(task_id)
        before, now = earlier.served.planned if earlier else Tally(), Tally.of(evidence)
        failure = next((trial for trial in evidence if trial.outcome == "failed"), None)
        change: Change
        detail = ""
        if earlier is None:
            change = "new"
        elif obstacles := self._obstacles(task.fingerprint, earlier):
            change, detail = "not comparable", f"Differs in: {', '.join(obstacles)}."
        elif self._lost_its_score(task):
            change, detail = "suspected", served.error or ""
        elif failure and task_id in failing:
            change, detail = "regressed" if failing[task_id].confirmed else "suspected", failure.reason
        elif failure and self._fails_since_a_result_changed(task):
            change, detail = "suspected", failure.reason
        elif any(trial.needs_live_run for trial in evidence):
            change = "needs a live run"
        elif not before.total or not served.tally.total:
            change = "unmeasured"
        elif task_id in passing and passing[task_id].confirmed:
            change = "improved"
        else:
            change = "flaky" if 0 < before.passed + now.passed < before.total + now.total else "unchanged"
        return TaskChange(
            task_id=task_id,
            change=change,
            before=before,
            now=now if evidence else served.tally,
            detail=detail,
            replayed=bool(served.trials) and not evidence,
            difference=next((trial.difference for trial in evidence if trial.difference), None),
            location=failure.failed_check if failure else None,
        )


def require_comparable(gate: Gate, name: str) -> None:
    if reason := gate.why_incomparable():
        raise UsageError(f"Nothing can be compared with the reference {name}, because {reason}.")


def _token_growth(tasks: list[tuple[list[Trial], list[Trial]]]) -> float | None:
    before_sum = now_sum = 0.0
    for before, now in tasks:
        # A replay is set against its own recording, so that an unchanged server shows no growth.
        sources = {trial.sample for trial in now} | {trial.branched_from for trial in now}
        own = [trial for trial in before if trial.sample and trial.sample in sources]
        before_sum += fmean(trial.usage.total for trial in (own if len(own) == len(now) else before))
        now_sum += fmean(trial.usage.total for trial in now)
    return now_sum / before_sum - 1 if before_sum else None
