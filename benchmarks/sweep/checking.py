"""One `mcpbr-action check --sealed`, as a user would run it, and what its record says."""

import json
import math
import os
import subprocess
import sys
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from benchmarks.speed.measuring import PRODUCT, minimal_environment, require
from mcpbr_action.record.behaviour import ToolBehaviour
from mcpbr_action.record.run import Run

_MOST_SECONDS = 1500
# A child's peak memory starts at its parent's, so the parent has to be a small process.
_METER = """
import resource, subprocess, sys
subprocess.call(sys.argv[1:], stdout=sys.stderr)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e6)
"""


@dataclass(frozen=True)
class Checked:
    record: Path
    run: Run
    seconds: float
    """Of the whole command: the containers, the probe, the sweep and the rules."""
    load: float
    """The machine's load average over its last minute."""
    processor_seconds: float
    megabytes: float
    """Both are the command's own, without its containers. The memory is the resident peak."""

    @property
    def cost(self) -> str:
        return (
            f"{self.seconds:.1f} s at load {self.load:.1f}, of which the sweep {self.sweep_seconds:.1f} s, "
            f"{self.processor_seconds:.1f} s of processor"
        )

    @property
    def sweep_seconds(self) -> float:
        """Not a number if nothing was swept."""
        return (self.run.checks.metrics if self.run.checks else {}).get("sweep_ms", math.nan) / 1000

    @property
    def listed(self) -> int:
        return len(self.run.server.tools) if self.run.server else 0

    @property
    def swept(self) -> dict[str, ToolBehaviour]:
        checks = self.run.checks
        return checks.sweep.tools if checks and checks.sweep else {}

    @property
    def sent(self) -> int:
        return sum(bool(tool.requests) for tool in self.swept.values())

    @property
    def succeeded(self) -> int:
        return sum(tool.ending == "success" for tool in self.swept.values())

    @property
    def trouble(self) -> str:
        """Why this is no measurement, if it is none."""
        if self.run.verdict == "error":
            return f"{self.run.problems[0].title}: {self.run.problems[0].detail}"
        if not self.swept:
            said = [problem.detail for problem in self.run.problems] + self.run.notes
            return f"nothing was swept. {' '.join(said)}"
        return ""

    def tools_by_rule(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for finding in self.run.findings:
            found[f"{finding.rule} ({finding.severity})"].append(finding.tool or "the server")
        return dict(sorted(found.items()))


def check(folder: Path, record: Path, reference: Path | None = None) -> Checked:
    """The record, the report and the command's output are kept side by side."""
    record.parent.mkdir(parents=True, exist_ok=True)
    record.unlink(missing_ok=True)
    argv = [PRODUCT, "check", "--sealed", "--output", record, "--report", record.with_suffix(".md")]
    if reference:
        argv += ["--baseline-results", reference]
    log = record.with_suffix(".log")
    began = time.monotonic()
    with log.open("w") as output:
        # SIGTERM lets the product remove its containers, which subprocess's own timeout would not.
        done = subprocess.run(
            [sys.executable, "-I", "-S", "-c", _METER, "timeout", str(_MOST_SECONDS), *argv],
            cwd=folder,
            env=minimal_environment(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=output,
            check=True,
        )
    seconds = time.monotonic() - began
    require(record.exists(), f"the check wrote no record; see {log}")
    costs = [seconds, os.getloadavg()[0], *map(float, done.stdout.split())]
    record.with_suffix(".cost").write_text(json.dumps(costs))
    return read(record)


def is_kept(record: Path) -> bool:
    return record.with_suffix(".cost").exists()


def read(record: Path) -> Checked:
    costs = json.loads(record.with_suffix(".cost").read_text())
    return Checked(record, Run.model_validate_json(record.read_bytes()), *costs)
