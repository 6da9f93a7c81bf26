"""Going on with a run that was cut short, provided that it is still the same run."""

import shutil
from contextlib import AbstractAsyncContextManager, suppress
from pathlib import Path

from pydantic import ValidationError

from mcpbr_action.config.project import Project
from mcpbr_action.gate.experiment import fixed_parts
from mcpbr_action.record.base import Record
from mcpbr_action.record.run import Run
from mcpbr_action.record.store import STARTED, TRIAL, TRIALS, RunFolder, read_run, trial_folder
from mcpbr_action.record.trial import Trial
from mcpbr_action.run.server_files import STATE, ServerFiles
from mcpbr_action.util.errors import InfraError, UsageError
from mcpbr_action.util.json_data import digest

# No agent is shown these.
_UNSEEN = {"tools": {"__all__": {"annotations"}}}


class Started(Record):
    """Fingerprints of what a run's trials rest on."""

    parts: dict[str, str]
    files: dict[str, str]
    control: str | None = None
    """What the folder's controls were played with, once it has any. See `control_of`."""

    def change_since(self, earlier: "Started") -> str | None:
        """New files do not count: a run leaves some, and a new tool shows in the server's definitions."""
        parts = (name for name, value in self.parts.items() if earlier.parts.get(name) != value)
        files = (
            name
            for name, value in earlier.files.items()
            if value != STATE and self.files.get(name) not in (value, STATE)
        )
        return next(parts, None) or next(files, None)


def fingerprints(run: Run, reference: Run | None, project: Project, files: ServerFiles) -> Started:
    parts = fixed_parts(run, project.config, project.redact) | {
        "the reference": digest(reference and reference.metadata.origin.model_dump(mode="json")),
        "the server": digest(run.server and run.server.model_dump(mode="json", exclude=_UNSEEN)),
    }
    return Started(parts=parts, files=files.checksums()).redacted(project.redact)


def obstacle(started: Started, folder: Path) -> str | None:
    """Why the run in `folder` cannot go on as this one, if it cannot."""
    if (earlier := _earlier(folder)) is None:
        return f"{folder.name} holds no run to go on with"
    change = started.change_since(earlier)
    return change and f"{change} has changed since that run"


def save(started: Started, folder: RunFolder) -> None:
    """What an earlier attempt in the folder found to be the server's state stays so."""
    if earlier := _earlier(folder.path):
        started.files |= {name: STATE for name, value in earlier.files.items() if value == STATE}
    folder.save_record(STARTED, started)


def control_of(run: Run) -> str:
    return digest(run.base.metadata.commit if run.base and run.has_base else None)


def has_controls_of(run: Run, folder: Path) -> bool:
    earlier = _earlier(folder)
    return earlier is not None and earlier.control == control_of(run)


def note_control(started: Started, run: Run, folder: RunFolder) -> None:
    """Before a control is played, and not sooner, since the base may turn out not to start."""
    if started.control != control_of(run):
        started.control = control_of(run)
        folder.save_record(STARTED, started)


def noting_state(
    started: Started, files: ServerFiles, folder: RunFolder
) -> AbstractAsyncContextManager[None]:
    """Around the trials: keeps the saved fingerprints abreast of the files that the server writes."""

    def found(names: list[str]) -> None:
        started.files |= dict.fromkeys(names, STATE)
        # A full disk is reported by the next trial that is saved.
        with suppress(InfraError):
            folder.save_record(STARTED, started)

    return files.watched(found)


def _earlier(folder: Path) -> Started | None:
    try:
        return Started.model_validate_json((folder / STARTED).read_bytes())
    except (OSError, ValidationError):
        return None


def discard_an_outage(folder: Path) -> None:
    """Trials that an outage hit are as unmeasured as those with no score, so they are run again."""
    with suppress(UsageError):
        earlier = read_run(folder)
        hit = {task.task_id for task in earlier.comparison.having("outage")} if earlier.comparison else set()
        for trial in earlier.trials("mcp", "control"):
            if trial.task_id in hit:
                _discard(trial, folder)


def discard_controls(folder: Path) -> None:
    for trial in saved_trials(folder):
        if trial.arm == "control":
            _discard(trial, folder)


def _discard(trial: Trial, folder: Path) -> None:
    shutil.rmtree(folder / trial_folder(trial.task_id, trial.arm, trial.number), ignore_errors=True)


def saved_trials(folder: Path) -> list[Trial]:
    """Read from each trial's own file, since a run that was killed wrote no results."""
    trials = []
    for file in (folder / TRIALS).glob(f"*/*/{TRIAL}"):
        try:
            trials.append(Trial.model_validate_json(file.read_bytes()))
        except (OSError, ValidationError):
            continue
    return trials
