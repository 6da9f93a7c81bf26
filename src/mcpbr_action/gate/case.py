"""What is known of one task: its trials here, in the reference and on the control."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from mcpbr_action.record.run import TaskResult
from mcpbr_action.record.trial import Difference, Tally, Trial

Call = tuple[str, str]
"""A tool, and the fingerprint of the arguments."""


@dataclass(frozen=True)
class Case:
    task: TaskResult
    recordings: list[Trial]
    """The reference's trials of this very experiment."""
    before: Tally
    """What the task is held to. It is empty where only the base can say."""
    on_base: bool
    """The control is the base, and not the recordings."""
    behind: bool
    """The reference is of an earlier commit than the base, so a merged change may have gone unmeasured."""

    @cached_property
    def evidence(self) -> list[Trial]:
        """A replay of the reference's own trial shows nothing new, except that what had changed is gone."""
        known = {trial.sample for trial in self.recordings if trial.sample}
        return [
            trial
            for trial in self.task.served.trials
            if trial.sample not in known or (trial.confirming and trial.outcome == "passed")
        ]

    @cached_property
    def now(self) -> Tally:
        return Tally.of(self.evidence)

    @cached_property
    def streak(self) -> Tally:
        """`now`, less the planned passes that went round the tools whose changed results it fails on."""
        changed = {t.difference.tool for t in self.failures if t.difference and _got_another_result(t)}
        return Tally.of(
            trial
            for trial in self.evidence
            if trial.outcome == "failed"
            or trial.confirming
            or not changed
            or changed & trial.server_tools.keys()
        )

    @cached_property
    def failures(self) -> list[Trial]:
        return [trial for trial in self.evidence if trial.scored and trial.outcome == "failed"]

    @property
    def controls(self) -> list[Trial]:
        """Each plays one of this run's trials again, and goes live where the earlier server differs."""
        return self.task.control.trials if self.task.control else []

    @property
    def control(self) -> Tally:
        return Tally.of(self.controls)

    @property
    def has_control(self) -> bool:
        """Recordings hold what a server showed, and not what it did unseen to a workspace."""
        unseen = any(found.kind == "grade" for found in self.differences)
        return self.on_base or (self.task.has_recordings and not unseen)

    @property
    def differences(self) -> list[Difference]:
        """From the recordings, in the trials that failed."""
        return [trial.difference for trial in self.failures if trial.difference]

    @property
    def result_changed(self) -> bool:
        changed = (found.kind in ("result", "grade") and not found.volatile for found in self.differences)
        return any(changed) or self.failing_tool is not None

    @cached_property
    def failing_tool(self) -> str | None:
        """One that never erred in the recordings, and only errs in every failure, whatever the arguments.

        A trial that went live at an earlier difference has no other sign of that.
        """
        uses = [each for trial in self.recordings for each in trial.server_tools.items()]
        sound = {tool for tool, _ in uses} - {tool for tool, use in uses if use.errors}
        for trial in self.failures:
            sound &= {tool for tool, use in trial.server_tools.items() if use.errors == use.calls}
        return min(sound, default=None) if self.failures else None

    @property
    def recovered(self) -> bool | None:
        """Whether the result that it failed on was as recorded again at the first retry, if that shows."""
        retry = next((trial for trial in self.evidence if trial.confirming and trial.scored), None)
        if retry is None:
            return None
        planned = [trial for trial in self.failures if not trial.confirming]
        then, failed = calls_of(self.recordings), calls_of(planned)
        again = [
            now.passed
            for call, now in calls_of([retry]).items()
            if call in failed and not failed[call].passed and then.get(call, Tally()).passed
        ]
        if again:
            return all(again)
        return (
            not _got_another_result(retry)
            if retry.repeats and any(map(_got_another_result, planned))
            else None
        )

    @property
    def awaits_a_failure_after_the_base(self) -> bool:
        return self.on_base and not any(trial.after_the_base for trial in self.failures)

    @property
    def unlike_the_control(self) -> list[Trial]:
        """The failures that are worth playing there: any other went just the same way, step for step."""
        alike = {trial.repeats for trial in self.controls if trial.recorded}
        return [trial for trial in self.failures if trial.number not in alike]

    @property
    def control_answers_as_recorded(self) -> bool:
        """Where a result has changed here, so nothing outside has changed it."""
        recorded = {found.before for found in self.differences if found.kind == "result"}
        return any(trial.difference and trial.difference.now in recorded for trial in self.controls)

    def recording_of(self, trial: Trial) -> Trial | None:
        source = trial.branched_from
        return next((each for each in self.recordings if source and each.sample == source), None)

    @property
    def fails_as_it_did(self) -> bool:
        """Only recordings that had failed fail anew, and those that had passed replay."""
        sources = map(self.recording_of, self.failures)
        had_failed = all(source and source.outcome == "failed" for source in sources)
        return had_failed and self.task.served.tally.passed > 0

    @cached_property
    def failing_calls(self) -> list[Call]:
        """The calls that never worked in this run, and whose every trial failed."""
        trials = self.task.served.trials
        harmless = calls_of(trial for trial in trials if trial.outcome == "passed")
        made = calls_of(trials)
        return [call for call in calls_of(self.failures) if not made[call].passed and call not in harmless]


def _got_another_result(trial: Trial) -> bool:
    return bool(trial.difference and trial.difference.kind == "result" and not trial.difference.volatile)


def calls_of(trials: Iterable[Trial]) -> dict[Call, Tally]:
    """For each call to the server, the trials in which it worked, of those that made it."""
    found: dict[Call, Tally] = {}
    for trial in trials:
        for tool, use in trial.server_tools.items():
            for arguments, worked in use.worked.items():
                tally = found.setdefault((tool, arguments), Tally())
                tally.passed, tally.total = tally.passed + worked, tally.total + 1
    return found
