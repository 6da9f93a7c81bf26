"""Saved runs, read back."""

import json
from pathlib import Path

from pydantic import ValidationError

from mcpbr_action.core.errors import UsageError
from mcpbr_action.core.record import SCHEMA_VERSION, Run
from mcpbr_action.core.transcript import Transcript
from mcpbr_action.core.trial import Trial
from mcpbr_action.store.folder import RESULTS, TRANSCRIPT, trial_folder
from mcpbr_action.store.mcpbr_results import from_mcpbr, is_from_mcpbr


def read_run(path: Path) -> Run:
    """A run from its folder or its results file, which may be mcpbr's."""
    file = path / RESULTS if path.is_dir() else path
    try:
        data = json.loads(file.read_bytes())
    except OSError as error:
        raise UsageError(f"Cannot read {file}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{file} is not JSON: {error}.") from None
    try:
        return from_mcpbr(data, file.name) if is_from_mcpbr(data) else _own(data, file)
    except ValidationError as invalid:
        problem = invalid.errors()[0]
        where = ".".join(map(str, problem["loc"]))
        raise UsageError(f"{file} is damaged at `{where}`: {problem['msg']}.") from None


def _own(data: object, file: Path) -> Run:
    version = data.get("schema_version") if isinstance(data, dict) else None
    if not isinstance(version, int):
        raise UsageError(f"{file} is not a results file of mcpbr-action or mcpbr.")
    if version > SCHEMA_VERSION:
        raise UsageError(f"{file} was written by a newer mcpbr-action; upgrade to read it.")
    return Run.model_validate(data)


def read_transcript(folder: Path, trial: Trial, name: str = TRANSCRIPT) -> Transcript | None:
    """None if the folder has no whole transcript of this trial, as when a results file was copied alone."""
    try:
        file = folder / trial_folder(trial.task_id, trial.arm, trial.number) / name
        transcript = Transcript.model_validate_json(file.read_bytes())
    except (OSError, ValidationError):
        return None
    return transcript if transcript.sample == trial.sample else None
