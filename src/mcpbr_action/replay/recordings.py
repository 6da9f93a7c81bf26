"""What a run can take from its reference instead of paying for it."""

from collections.abc import Mapping
from datetime import datetime
from pathlib import Path

from mcpbr_action.record.base import Origin
from mcpbr_action.record.run import TaskResult
from mcpbr_action.record.store import RunFolder, read_transcript, trial_folder
from mcpbr_action.record.trial import Arm, Slot, Trial
from mcpbr_action.replay.playback import Recording


class Recordings:
    def __init__(
        self, folder: Path, comparable: Mapping[str, TaskResult], origin: Origin, since: datetime
    ) -> None:
        """`comparable` has the reference's results for the tasks that match; `origin` is the reference's."""
        self._folder = folder
        self._tasks = comparable
        self._origin = origin
        self._since = since

    def has(self, slot: Slot) -> bool:
        trial = self._source(slot)
        return (
            trial is not None
            and (self._folder / trial_folder(trial.task_id, trial.arm, trial.number)).is_dir()
        )

    def load(self, slot: Slot) -> Recording | None:
        trial = self._source(slot)
        transcript = read_transcript(self._folder, trial) if trial else None
        return Recording(trial, transcript, trial.recorded or self._origin) if trial and transcript else None

    def baseline(self, task_id: str) -> list[Trial]:
        """The arm without the server does not depend on the server, so its trials stand as they are."""
        return self._usable(task_id, "baseline")

    def carry_over(self, trial: Trial, number: int, into: RunFolder) -> Trial:
        """One of `baseline`'s trials as a trial of this run, with its files."""
        changes = {
            "number": number,
            "folder": trial_folder(trial.task_id, trial.arm, number),
            "recorded": trial.recorded or self._origin,
            "replayed_turns": trial.turns,
            "cost": 0.0,
            "saved": trial.saved + (trial.cost or 0),
        }
        carried = trial.model_copy(update=changes)
        into.copy_trial(self._folder / trial_folder(trial.task_id, trial.arm, trial.number), carried)
        return carried

    def _source(self, slot: Slot) -> Trial | None:
        # A trial that is to confirm how the agent does has to be a new sample of it.
        number = slot.repeats or (None if slot.confirming else slot.number)
        usable = self._usable(slot.task_id, "mcp") if slot.arm == "mcp" else []
        return usable[number - 1] if number and number <= len(usable) else None

    def _usable(self, task_id: str, arm: Arm) -> list[Trial]:
        result = self._tasks[task_id].arm(arm) if task_id in self._tasks else None
        trials = result.counted if result else []
        return [t for t in trials if t.sample and (t.recorded or self._origin).timestamp > self._since]
