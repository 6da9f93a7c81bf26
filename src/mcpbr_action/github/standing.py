"""Whether a run may take the reference's place, and the files that say so to later runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from mcpbr_action.gate.experiment import fingerprint_of, is_narrowed
from mcpbr_action.github.event import Event
from mcpbr_action.github.reference_search import NARROWED, ReferenceChoice
from mcpbr_action.record.run import Run

DEPARTURES = "departures.txt"
"""The fingerprint of all that the workflow set beside the committed config."""

_FILES = (NARROWED, DEPARTURES)


@dataclass(frozen=True)
class Standing:
    becomes_reference: bool
    files: Mapping[str, str]


def standing_of(event: Event, departures: Mapping[str, object], choice: ReferenceChoice) -> Standing:
    if not event.on_branch:
        return Standing(choice.becomes_reference, {})
    files = {DEPARTURES: fingerprint_of(departures)}
    theirs = standing_files_in([choice.reference.path] if choice.reference else [])
    usual = theirs.get(DEPARTURES) or fingerprint_of({})
    is_good = choice.reference is not None and NARROWED not in theirs
    if choice.lookup_failed:
        files[NARROWED] = "This run could not read the reference, so it lacks the branch's history.\n"
    elif event.name == "workflow_dispatch" and is_narrowed(departures, usual if is_good else None):
        files[NARROWED] = "This manual run changed the experiment, so any other is a better reference.\n"
        return Standing(choice.becomes_reference and not choice.reference, files)
    return Standing(choice.becomes_reference, files)


def with_outage_noted(run: Run, files: Mapping[str, str]) -> Mapping[str, str]:
    """With no base to ask, as for a remote server, a break with no new commit is taken for an outage."""
    same_code = run.base and run.base.stopped_by and run.base.metadata.commit == run.metadata.commit
    if same_code and any(problem.acceptable or problem.kind == "server" for problem in run.problems):
        return {**files, NARROWED: "This run failed on the reference's own commit, as in an outage.\n"}
    return files


def standing_files_in(folders: Sequence[Path]) -> dict[str, str]:
    files = (folder / name for folder in folders for name in _FILES)
    return {file.name: file.read_text(errors="replace") for file in files if file.is_file()}


def write_standing(folder: Path, files: Mapping[str, str]) -> None:
    for name in _FILES:
        (folder / name).unlink(missing_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text)
