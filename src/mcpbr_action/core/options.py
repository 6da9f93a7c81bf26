"""What a caller decides about a run, beyond the config."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, get_args

from mcpbr_action.core.alerts import Alerts
from mcpbr_action.record.base import Origin
from mcpbr_action.record.run import FailureKind
from mcpbr_action.record.trial import ARMS, Arm
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.validation import suggest


@dataclass(frozen=True)
class Reference:
    """The earlier run to compare with."""

    path: Path
    """A run folder or a results file."""
    named: bool = True
    """The user chose it. False when the Action found it by itself."""


@dataclass(frozen=True)
class RunOptions:
    environ: Mapping[str, str]
    """The model's and the engine's settings come from here, never from the config."""
    origin: Origin
    arms: tuple[Arm, ...] = ARMS
    reference: Reference | None = None
    becomes_reference: bool = False
    scripted_model: bool = False
    notes: tuple[str, ...] = ()
    """Passed on to the reader, such as why there is no reference."""
    copies: Mapping[str, Path] = field(default_factory=dict)
    """Files of the run folder that are also wanted elsewhere, by name."""
    fresh: bool = False
    """Use no recording."""
    shard: tuple[int, int] | None = None
    """This runner's number, from 1, and how many there are."""
    resume: Literal["no", "yes", "if unchanged"] = "no"
    key_withheld: bool = False
    """No key is expected, as on a fork's pull request, so the run does what it can without one."""
    fail_on: frozenset[str] | None = None
    """The kinds of problem that fail the job. None means all."""
    verbose: bool = False
    log_file: Path | None = None
    log_dir: Path | None = None
    alerts: Alerts = field(default_factory=Alerts)


def parse_fail_on(text: str | None) -> frozenset[str] | None:
    words = frozenset((text or "any").replace(",", " ").lower().split())
    valid = ["any", "never", "none", "fail", "error", *get_args(FailureKind)]
    for word in words.difference(valid):
        raise UsageError(f"`fail-on` does not know `{word}`. {suggest(word, valid)}")
    return None if "any" in words or not words else words
