"""What a run is asked to do. The command, the Action and the studio each build one of these."""

import contextlib
import os
import subprocess
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from mcpbr_action.alerts.settings import Alerts
from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.project import Project
from mcpbr_action.record.base import Origin
from mcpbr_action.record.trial import ARMS, Arm

if TYPE_CHECKING:
    from mcpbr_action.upstream.recordings.recorder import Recorder


@dataclass(frozen=True)
class ReferenceFile:
    """The earlier run to compare with."""

    path: Path
    """A run folder or a results file."""
    named: bool = True
    """The user chose it. False when the Action found it by itself."""


@dataclass(frozen=True)
class BaseRevision:
    """The code that the change was made on."""

    commit: str
    name: str | None
    """The branch or tag that people know it by."""
    unpack: Callable[[Path], None]
    """Writes its version of the checkout's `top` into an empty folder, or raises McpbrError. It may block."""


@dataclass(frozen=True)
class RunRequest:
    project: Project
    environ: Mapping[str, str]
    """The model's and the engine's settings come from here, never from the config."""
    origin: Origin
    server_folder: Path | None = None
    """Where the server starts, if not in the checkout."""
    arms: tuple[Arm, ...] = ARMS
    reference: ReferenceFile | None = None
    base: BaseRevision | None = None
    accept: bool = False
    """This change's regressions and breaking changes are meant."""
    missed_reference: bool = False
    """The run should have had a reference, and the base cannot make up for it."""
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
    recorder: "Recorder | None" = None
    """Set by `record`: it passes the sealed server's requests on to the real services."""

    @property
    def folder(self) -> Path:
        return self.project.checkout.path(self.project.config.output_dir)


def local_origin(checkout: Checkout) -> Origin:
    """Now, and the commit that the checkout has."""
    origin = Origin(timestamp=datetime.now(UTC))
    # The Action has its event to go by, and runs nothing in a checkout that it does not trust.
    if not checkout.confined:
        with contextlib.suppress(OSError, subprocess.SubprocessError, ValueError):
            found = subprocess.run(
                ["git", "rev-parse", "HEAD", "--abbrev-ref", "HEAD"],
                cwd=checkout.root,
                env={"PATH": os.environ.get("PATH", os.defpath)},
                capture_output=True,
                text=True,
                check=True,
                timeout=10,
            )
            origin.commit, branch = found.stdout.split()
            origin.ref = None if branch == "HEAD" else branch
    return origin
