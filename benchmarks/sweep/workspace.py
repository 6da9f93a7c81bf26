"""Where the installed servers and the records of their checks are kept."""

from dataclasses import dataclass
from pathlib import Path

from benchmarks.sweep.checking import Checked, check, is_kept, read
from benchmarks.sweep.servers import Release, install

AFTER = "-after"
"""The label of a check against the release before."""


@dataclass(frozen=True)
class Workspace:
    work: Path
    records: Path

    def check(self, release: Release, reference: Checked | None = None, label: str = "") -> Checked:
        """A check that the folder of records already has is not made again."""
        if is_kept(record := self._record(release, label)):
            return read(record)
        return check(install(release, self.work), record, reference.record if reference else None)

    def reference(self, release: Release) -> Checked:
        """A user's reference was itself compared with one, so the check from a pair serves too."""
        compared = self._record(release, AFTER)
        return read(compared) if is_kept(compared) else self.check(release)

    def _record(self, release: Release, label: str) -> Path:
        return self.records / f"{release}{label}.json"
