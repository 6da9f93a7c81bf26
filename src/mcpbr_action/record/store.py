"""The run folder: written as a run goes, and read back."""

import contextlib
import json
import re
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import ValidationError

from mcpbr_action.record.base import Record
from mcpbr_action.record.mcpbr_results import from_mcpbr, is_from_mcpbr
from mcpbr_action.record.run import SCHEMA_VERSION, Run
from mcpbr_action.record.transcript import Transcript
from mcpbr_action.record.trial import Arm, Trial
from mcpbr_action.util.errors import InfraError, UsageError
from mcpbr_action.util.files import read_json, read_limited, replace_file
from mcpbr_action.util.json_data import digest
from mcpbr_action.util.secrets import Redactor
from mcpbr_action.util.text import well_formed

MARKER = ".mcpbr-run"
RESULTS = "results.json"
JUNIT = "junit.xml"
SUMMARY = "summary.md"
TRIALS = "trials"
TRIAL = "trial.json"
TRANSCRIPT = "transcript.json"
STARTED = "started.json"
SPEND = "spend.jsonl"
REFERENCE = "reference-results.json"
"""In a shard: the reference's results, for the merge."""
RECORDING = "reference.json"
"""In a trial that ended differently from the reference's: the transcript of that one."""
REPORT = "report.html"
SARIF = "findings.sarif"
PREVIOUS = "previous"
PREDICTIONS = "predictions"
_OURS = (RESULTS, STARTED, SPEND, REFERENCE, JUNIT, SUMMARY, REPORT, SARIF, TRIALS, PREVIOUS, PREDICTIONS)

MAX_RESULTS_BYTES = 1_000_000_000
_BLOCK_FIELDS: dict[str, dict[str, type]] = {
    "text": {"text": str},
    "tool_use": {"id": str, "name": str, "input": dict},
}

_RECORDS = (TRANSCRIPT, RECORDING, TRIAL)


def trial_folder(task_id: str, arm: Arm, number: int) -> str:
    return f"{TRIALS}/{file_name(task_id)}/{arm}-{number}"


def file_name(task_id: str) -> str:
    """One that every file system and GitHub's artifacts accept."""
    name = re.sub(r"[^a-z0-9_-]", "_", task_id.lower())[:80]
    return name if name == task_id else f"{name}-{digest(task_id)[:6]}"


class RunFolder:
    """Where a run is written. Nothing enters it with a secret inside."""

    def __init__(self, path: Path, redact: Redactor) -> None:
        self.path = path
        self._redact = redact
        self._claimed = False
        taken = [name for name in _OURS if (path / name).exists()]
        if path.exists() and not path.is_dir():
            raise UsageError(f"{path} is a file; --output-dir must name a folder.")
        if taken and not (path / MARKER).exists():
            raise UsageError(f"{path} already holds {taken[0]}, from elsewhere; choose another --output-dir.")

    def claim(self, *, replace: bool) -> None:
        """Make the folder this run's. Unless told to `replace` them, earlier trials move to `previous/`."""
        if self._claimed:
            return
        try:
            kept = self.path / PREVIOUS
            if not replace and (self.path / TRIALS).is_dir():
                _remove(kept)
                kept.mkdir()
                for name in _OURS:
                    if name != PREVIOUS and (self.path / name).exists():
                        (self.path / name).rename(kept / name)
            for name in (*_OURS, MARKER):
                if replace or name != PREVIOUS:
                    _remove(self.path / name)
            self.path.mkdir(parents=True, exist_ok=True)
            (self.path / MARKER).touch()
        except OSError as error:
            raise UsageError(f"Cannot write to {self.path}: {error.strerror}.") from None
        self._claimed = True

    def adopt(self) -> None:
        """Go on with the run that is here, if there is one."""
        self._claimed |= (self.path / STARTED).is_file()

    def save_trial(self, trial: Trial, transcript: Transcript, files: Mapping[str, bytes]) -> None:
        # An earlier attempt at this trial may have left files that this one does not have.
        shutil.rmtree(self.path / trial.folder, ignore_errors=True)
        for name, content in files.items():
            text = self._redact(content.decode(errors="surrogateescape"))
            self.save(f"{trial.folder}/{name}", text.encode(errors="surrogateescape"))
        self.save_record(f"{trial.folder}/{TRANSCRIPT}", transcript)
        # Last, so that a trial with this file is whole.
        self.save_record(f"{trial.folder}/{TRIAL}", trial)

    def copy_trial(self, source: Path, trial: Trial) -> None:
        """Take over a trial's files from another run's folder, if they are there."""
        for file in source.glob("*"):
            if file.name != TRIAL and file.is_file() and not file.is_symlink():
                self.save(f"{trial.folder}/{file.name}", file.read_bytes())
        self.save_record(f"{trial.folder}/{TRIAL}", trial)

    def save_record(self, name: str, record: Record) -> None:
        # Indenting takes Python's slow encoder, and transcripts are long and read through the report.
        indent = None if isinstance(record, Transcript) else 1
        text = json.dumps(
            record.redacted(self._redact).model_dump(mode="json"), indent=indent, ensure_ascii=False
        )
        self.save(name, text.encode(errors="replace"))

    def save(self, name: str, content: bytes) -> None:
        replace_file(self.path / name, content, InfraError)


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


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


@dataclass(frozen=True)
class SavedTrials:
    """A report.html.TrialFiles."""

    folder: Path
    _listed: dict[str, dict[str, Path]] = field(default_factory=dict, init=False)

    def size(self, trial: Trial) -> int:
        return sum(file.stat().st_size for file in self._files(trial).values())

    def transcript(self, trial: Trial) -> Transcript | None:
        return read_transcript(self.folder, trial) if TRANSCRIPT in self._files(trial) else None

    def reference(self, trial: Trial) -> Transcript | None:
        with contextlib.suppress(KeyError, OSError, ValueError):
            return Transcript.model_validate_json(self._files(trial)[RECORDING].read_bytes())
        return None

    def evidence(self, trial: Trial) -> dict[str, str]:
        texts = {name: _text(file) for name, file in self._files(trial).items() if name not in _RECORDS}
        return {name: text for name, text in texts.items() if text.strip()}

    def _files(self, trial: Trial) -> dict[str, Path]:
        """No links: a folder from elsewhere must not pull this machine's files into a page."""
        name = trial_folder(trial.task_id, trial.arm, trial.number)
        if name not in self._listed:
            folder = self.folder.resolve() / name
            found = sorted(folder.glob("*")) if folder.resolve() == folder else []
            self._listed[name] = {
                file.name: file for file in found if file.is_file() and not file.is_symlink()
            }
        return self._listed[name]


def _text(file: Path) -> str:
    try:
        return file.read_text("utf-8", errors="replace")
    except OSError as error:
        return f"Cannot read it: {error.strerror}."
