"""One run folder out of the shards' folders."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from mcpbr_action.gate.shards import merge_shards
from mcpbr_action.record.folder_lock import locked
from mcpbr_action.record.run import Run
from mcpbr_action.record.store import PREDICTIONS, REFERENCE, RunFolder, read_run, trial_folder
from mcpbr_action.record.trial import ALL_ARMS
from mcpbr_action.run.outputs import write_outputs
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.secrets import Redactor


def merge_folders(folders: Sequence[Path], output: Path, *, accept: bool = False) -> Run:
    if output.resolve() in {folder.resolve() for folder in folders}:
        raise UsageError("The merge would overwrite one of its shards; choose another --output-dir.")
    parts = [_read_shard(folder) for folder in folders]
    for part in parts:
        part.metadata.accepted |= accept
    reference = next(
        (read_run(folder / REFERENCE) for folder in folders if (folder / REFERENCE).is_file()), None
    )
    run = merge_shards(parts, reference)
    merged = RunFolder(output, Redactor())
    with locked(output):
        merged.claim(replace=True)
        _gather(folders, parts, merged)
        write_outputs(merged, run, {})
    return run


def _gather(folders: Sequence[Path], parts: Sequence[Run], merged: RunFolder) -> None:
    predictions: dict[str, bytes] = defaultdict(bytes)
    for folder, part in zip(folders, parts, strict=True):
        for trial in part.trials(*ALL_ARMS):
            trial.folder = trial_folder(trial.task_id, trial.arm, trial.number)
            merged.copy_trial(folder / trial.folder, trial)
        for file in (folder / PREDICTIONS).glob("*.jsonl"):
            predictions[f"{PREDICTIONS}/{file.name}"] += file.read_bytes()
    for name, lines in predictions.items():
        merged.save(name, lines)


def _read_shard(folder: Path) -> Run:
    # Results alone would merge with no reference, and so pass.
    if folder.is_file():
        raise UsageError(f"{folder} is a file; `merge` takes each shard's whole run folder.")
    part = read_run(folder)
    if part.shard is None:
        raise UsageError(f"{folder} is not a shard; `merge` takes runs that were made with --shard.")
    return part
