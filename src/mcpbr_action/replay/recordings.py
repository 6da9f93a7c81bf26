"""The reference's trials, as this run may replay or reuse them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

from mcpbr_action.record.base import Origin
from mcpbr_action.record.run import TaskResult
from mcpbr_action.record.store import RunFolder, read_transcript, trial_folder
from mcpbr_action.record.transcript import Transcript
from mcpbr_action.record.trial import Arm, Slot, Trial


@dataclass(frozen=True)
class Recording:
    trial: Trial
    transcript: Transcript
    origin: Origin
    """The run in which the model was really called."""
    of_its_run: Callable[[], Sequence[Transcript]] = list
    """Reads the task's trials in the run that it is from. They show what varies in that build's results."""

    @property
    def begun(self) -> datetime:
        return _begun(self.trial, self.origin)


def _begun(trial: Trial, origin: Origin) -> datetime:
    """A recording is as old as its oldest turn."""
    return trial.begun or (trial.recorded or origin).timestamp


class Recordings:
    def __init__(
        self,
        folder: Path,
        comparable: Mapping[str, TaskResult],
        origin: Origin,
        since: datetime,
        seconds: float = 0,
    ) -> None:
        """`comparable` has the reference's results for the tasks that match. It ran for `seconds`."""
        self._span = origin.timestamp, origin.timestamp + timedelta(seconds=min(max(seconds, 0), 10**6))
        self._folder = folder
        self._tasks = comparable
        self._origin = origin
        self._since = since

    def has(self, slot: Slot) -> bool:
        trial = self.source(slot)
        return trial is not None and self._is_saved(trial)

    def load(self, slot: Slot) -> Recording | None:
        trial = self.source(slot)
        if not (trial and (transcript := self._read(trial))):
            return None
        return Recording(
            trial, transcript, trial.recorded or self._origin, partial(self.transcripts, slot.task_id)
        )

    def _read(self, trial: Trial) -> Transcript | None:
        """One that does not say when it was made was made during its run."""
        if transcript := read_transcript(self._folder, trial):
            transcript.span = transcript.span or self._span
        return transcript

    def baseline(self, task_id: str) -> list[Trial]:
        """The arm without the server does not depend on the server, so its trials stand as they are."""
        return list(filter(self._is_usable, self._counted(task_id, "baseline")))

    def any_of(self, task_id: str) -> bool:
        """Whatever their age, they show what the server returned."""
        return any(map(self._is_saved, self._counted(task_id, "mcp")))

    def transcripts(self, task_id: str) -> list[Transcript]:
        """With the server, whatever their age. Those that passed come first."""
        trials = sorted(self._counted(task_id, "mcp"), key=lambda trial: trial.outcome != "passed")
        return list(filter(None, map(self._read, trials)))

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

    def source(self, slot: Slot) -> Trial | None:
        # A trial that is to confirm how the agent does has to be a new sample of it.
        number = slot.repeats or (None if slot.confirming else slot.number)
        trials = self._counted(slot.task_id, "mcp") if slot.arm == "mcp" else []
        return next(filter(self._is_usable, trials[number - 1 : number] if number else ()), None)

    def _counted(self, task_id: str, arm: Arm) -> list[Trial]:
        result = self._tasks[task_id].arm(arm) if task_id in self._tasks else None
        return result.counted if result else []

    def _is_usable(self, trial: Trial) -> bool:
        return bool(trial.sample) and _begun(trial, self._origin) > self._since

    def _is_saved(self, trial: Trial) -> bool:
        return (self._folder / trial_folder(trial.task_id, trial.arm, trial.number)).is_dir()
