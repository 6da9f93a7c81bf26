"""The transcripts of a run, copied to where --log-file and --log-dir want them."""

import json
from collections.abc import Iterator
from pathlib import Path

from mcpbr_action.record import store
from mcpbr_action.record.run import Run
from mcpbr_action.record.trial import ARMS


def write_logs(run: Run, source: Path, file: Path | None, folder: Path | None) -> None:
    """Raises OSError."""
    if file:
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("w") as log:
            log.writelines(line for _, line in _entries(run, source))
    if folder:
        if not folder.exists():
            folder.mkdir(parents=True)
            # Transcripts hold answers, and a marked folder stays out of the server's copy of the project.
            (folder / store.MARKER).touch()
        for name, line in _entries(run, source):
            (folder / name).write_text(line)


def _entries(run: Run, source: Path) -> Iterator[tuple[str, str]]:
    for trial in run.trials(*ARMS):
        transcript = store.read_transcript(source, trial)
        entry = trial.model_dump(mode="json") | {
            "transcript": transcript and transcript.model_dump(mode="json")
        }
        _, task, attempt = store.trial_folder(trial.task_id, trial.arm, trial.number).split("/")
        yield f"{task}-{attempt}.json", f"{json.dumps(entry)}\n"
