"""Past runs. The run folders are the only store."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from mcpbr_action.gate.verdict import compare_saved
from mcpbr_action.record import store
from mcpbr_action.record.base import Origin, Record
from mcpbr_action.record.run import Run, Summary, Verdict
from mcpbr_action.record.store import SavedTrials
from mcpbr_action.record.transcript import Transcript
from mcpbr_action.record.trial import Trial
from mcpbr_action.report.headline import headline
from mcpbr_action.report.html import Allowance, render_report
from mcpbr_action.util.errors import UsageError


class Entry(Record):
    id: str
    server: str
    origin: Origin
    verdict: Verdict
    headline: str
    summary: Summary
    grade: str | None


@dataclass(frozen=True)
class History:
    folder: Path

    def entries(self) -> tuple[list[Entry], list[str]]:
        """The runs, newest first, and why any other could not be read."""
        entries, unreadable = [], []
        for path in self._folders().values():
            try:
                entries.append(_entry(path, (path / store.RESULTS).stat().st_mtime_ns))
            except UsageError as problem:
                unreadable.append(str(problem))
        return sorted(entries, key=lambda entry: entry.origin.timestamp, reverse=True), unreadable

    def path(self, run_id: str) -> Path:
        if found := self._folders().get(run_id):
            return found
        raise UsageError(f"There is no run `{run_id}` in {self.folder.name}.")

    def record(self, run_id: str, reference_id: str | None) -> Run:
        run = store.read_run(self.path(run_id))
        if not reference_id:
            return run
        return compare_saved(store.read_run(self.path(reference_id)), run, reference_id)

    def report(self, run_id: str, reference_id: str | None) -> bytes:
        run, files = self.record(run_id, reference_id), SavedTrials(self.path(run_id))
        if reference_id:
            earlier = self.path(reference_id)
            telling = {task.instance_id: task.served.telling_trial for task in store.read_run(earlier).tasks}
            files = _TrialsWithReference(files.folder, SavedTrials(earlier), telling)
            for trial in run.trials("mcp"):
                # It was found against the run's own reference. The page finds the one against this.
                trial.difference = None
        return render_report(run, files, Allowance())

    def _folders(self) -> dict[str, Path]:
        results = self.folder.glob(f"*/{store.RESULTS}")
        return {file.parent.name: file.parent for file in results if file.resolve() == file}


@dataclass(frozen=True)
class _TrialsWithReference(SavedTrials):
    """A run's trials, each with a trial of another run as its reference."""

    other: SavedTrials
    telling: Mapping[str, Trial | None]

    def size(self, trial: Trial) -> int:
        partner = self._partner(trial)
        return super().size(trial) + (self.other.size(partner) if partner else 0)

    def reference(self, trial: Trial) -> Transcript | None:
        partner = self._partner(trial)
        return self.other.transcript(partner) if partner else None

    def _partner(self, trial: Trial) -> Trial | None:
        return self.telling.get(trial.task_id) if trial.arm == "mcp" else None


@lru_cache(maxsize=2000)
def _entry(path: Path, modified: int) -> Entry:
    """`modified` is there for the cache."""
    run = store.read_run(path)
    return Entry(
        id=path.name,
        server=run.server.name if run.server else "",
        origin=run.metadata.origin,
        verdict=run.verdict,
        headline=headline(run),
        summary=run.summary,
        grade=run.checks.grade if run.checks else None,
    )
