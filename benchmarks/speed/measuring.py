"""Timing a command, and the table's rows."""

import os
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

ROOT = Path(__file__).parents[2]
PRODUCT = Path(sys.executable).with_name("mcpbr-action")
_PASSED_ON = ("PATH", "DOCKER_HOST", "MCPBR_ACTION_IMAGE")
# A child's peak memory starts at its parent's, so the parent has to be a small process.
_STOPWATCH = """
import resource, subprocess, sys, time
began = time.monotonic()
status = subprocess.call(sys.argv[1:], stdout=sys.stderr)
print(time.monotonic() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6)
sys.exit(status)
"""

Argv = Sequence[str | Path]


@dataclass(frozen=True)
class Row:
    measure: str
    ours: str
    against: str
    result: str
    target: str
    met: bool | None
    """None if there is no target, or the other side was left out."""

    def __str__(self) -> str:
        verdict = {True: "met", False: "**missed**", None: "not measured" if self.target else ""}[self.met]
        return f"| {' | '.join([self.measure, self.ours, self.against, self.result, self.target, verdict])} |"


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float
    """The peak resident memory of the command, or of its largest child."""


def faster(measure: str, ours: float, peer: float | None, times: int) -> Row:
    target = f"{times}x faster"
    if peer is None:
        return Row(measure, seconds(ours), "", "", target, None)
    result = f"{peer / ours:.1f}x faster"
    return Row(measure, seconds(ours), f"mcpbr: {seconds(peer)}", result, target, peer / ours >= times)


def seconds(value: float) -> str:
    return f"{value:.2f} s" if value < 3 else f"{value:.1f} s"


def say(text: str) -> None:
    print(f"==> {text}", file=sys.stderr, flush=True)


def minimal_environment(extra: Mapping[str, str] | None = None) -> dict[str, str]:
    """No key of the user's reaches what is measured."""
    return {name: os.environ[name] for name in _PASSED_ON if name in os.environ} | dict(extra or {})


def timed(argv: Argv, cwd: Path, extra: Mapping[str, str] | None = None) -> Cost:
    """A command that fails has not done the work, so it ends the benchmark."""
    done = subprocess.run(
        [sys.executable, "-I", "-S", "-c", _STOPWATCH, *argv],
        cwd=cwd,
        env=minimal_environment(extra),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
    )
    if done.returncode:
        said = done.stderr[-3000:].decode(errors="replace")
        sys.exit(f"{said}\n{' '.join(map(str, argv))} ended with status {done.returncode}.")
    return Cost(*map(float, done.stdout.split()))


def medians(repeats: int, *sides: Callable[[], float]) -> list[float]:
    """The sides take turns, so that a change in the machine's load falls on all of them."""
    rounds = [[side() for side in sides] for _ in range(repeats)]
    return [median(column) for column in zip(*rounds, strict=True)]


def require(holds: bool, otherwise: str) -> None:
    if not holds:
        sys.exit(f"The figure would mean nothing: {otherwise}.")
