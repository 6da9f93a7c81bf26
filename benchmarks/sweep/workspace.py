"""Where the installed servers and the records of their checks are kept."""

from dataclasses import dataclass
from pathlib import Path

from benchmarks.sweep.checking import Checked, check
from benchmarks.sweep.servers import Release, install


@dataclass(frozen=True)
class Workspace:
    work: Path
    records: Path

    def check(self, release: Release, reference: Checked | None = None, label: str = "") -> Checked:
        record = self.records / f"{release}{label}.json"
        return check(install(release, self.work), record, reference.record if reference else None)
