"""A run folder's trials, as the HTML report reads them."""

import contextlib
from dataclasses import dataclass, field
from pathlib import Path

from mcpbr_action.record.store import RECORDING, TRANSCRIPT, TRIAL, read_transcript, trial_folder
from mcpbr_action.record.transcript import Transcript
from mcpbr_action.record.trial import Trial

_RECORDS = (TRANSCRIPT, RECORDING, TRIAL)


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
