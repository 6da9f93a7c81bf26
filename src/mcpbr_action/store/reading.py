"""Saved runs, read back."""

from pathlib import Path

from pydantic import ValidationError

from mcpbr_action.core.record import SCHEMA_VERSION, Run
from mcpbr_action.core.transcript import Transcript
from mcpbr_action.core.trial import Trial
from mcpbr_action.store.folder import RESULTS, TRANSCRIPT, trial_folder
from mcpbr_action.store.mcpbr_results import from_mcpbr, is_from_mcpbr
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.files import read_json, read_limited
from mcpbr_action.util.text import well_formed

MAX_RESULTS_BYTES = 1_000_000_000
_BLOCK_FIELDS: dict[str, dict[str, type]] = {
    "text": {"text": str},
    "tool_use": {"id": str, "name": str, "input": dict},
}


def read_run(path: Path) -> Run:
    """A run from its folder or its results file, which may be mcpbr's."""
    file = path / RESULTS if path.is_dir() else path
    data = well_formed(read_json(file, str(file), MAX_RESULTS_BYTES))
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
        transcript = Transcript.model_validate_json(read_limited(file, name, MAX_RESULTS_BYTES))
    except (UsageError, ValidationError):
        return None
    return transcript if transcript.sample == trial.sample and _is_playable(transcript) else None


def _is_playable(transcript: Transcript) -> bool:
    """Content blocks are stored as they came, so the record's own types do not vouch for them."""
    contents = [
        *(step.reply.content for step in transcript.model_steps),
        *(step.result.content for step in transcript.tool_steps),
        *(reply.content for reply in transcript.judged.values()),
    ]
    return all(
        isinstance(block.get(key), kind)
        for content in contents
        for block in content
        for key, kind in {"type": str, **_BLOCK_FIELDS.get(str(block.get("type")), {})}.items()
    )
