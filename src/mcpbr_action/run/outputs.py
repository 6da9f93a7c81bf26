"""The views of a run that its folder holds, and the copies that flags ask for."""

import json
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from mcpbr_action.record import store
from mcpbr_action.record.run import Run
from mcpbr_action.record.store import SavedTrials
from mcpbr_action.record.trial import ALL_ARMS
from mcpbr_action.report.html import Allowance, render_report
from mcpbr_action.report.junit import junit_xml
from mcpbr_action.report.markdown import render_summary
from mcpbr_action.report.sarif import sarif_json
from mcpbr_action.util.errors import InfraError

# A cancelled job is killed seconds after its signal, and has yet to clean up.
_HURRIED = Allowance(read=2_000_000)


def write_outputs(folder: store.RunFolder, run: Run, copies: Mapping[str, Path]) -> None:
    folder.save_record(store.RESULTS, run)
    for name, content in short_views(run).items():
        folder.save(name, content)
    if run.checks:
        folder.save(store.SARIF, sarif_json(run))
    write_copies(folder.path, {name: target for name, target in copies.items() if name != store.REPORT})
    # Last, as it is the slowest and can be made again from the rest.
    interrupted = any(problem.kind == "interrupted" for problem in run.problems)
    folder.save(store.REPORT, report_page(run, folder.path, _HURRIED if interrupted else None))
    write_copies(folder.path, {name: target for name, target in copies.items() if name == store.REPORT})


def short_views(run: Run) -> dict[str, bytes]:
    return {store.JUNIT: junit_xml(run), store.SUMMARY: render_summary(run).encode()}


def report_page(run: Run, folder: Path, allowance: Allowance | None = None) -> bytes:
    return render_report(run, SavedTrials(folder), allowance or Allowance())


def write_copies(folder: Path, copies: Mapping[str, Path]) -> None:
    for name, target in copies.items():
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(folder / name, target)
        except shutil.SameFileError:
            continue
        except OSError as error:
            raise InfraError(f"Cannot write {target}: {error.strerror}.") from None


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
    for trial in run.trials(*ALL_ARMS):
        transcript = store.read_transcript(source, trial)
        entry = trial.model_dump(mode="json") | {
            "transcript": transcript and transcript.model_dump(mode="json")
        }
        _, task, attempt = store.trial_folder(trial.task_id, trial.arm, trial.number).split("/")
        yield f"{task}-{attempt}.json", f"{json.dumps(entry)}\n"
