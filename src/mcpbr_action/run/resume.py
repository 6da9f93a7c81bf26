"""Going on with a run that was cut short, provided that it is still the same run."""

import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from pydantic import ValidationError

from mcpbr_action.config.project import Project
from mcpbr_action.gate.experiment import fixed_parts
from mcpbr_action.record.base import Record
from mcpbr_action.record.run import Run
from mcpbr_action.record.store import STARTED, TRIAL, TRIALS
from mcpbr_action.record.trial import Trial
from mcpbr_action.server.image import hidden_from_server
from mcpbr_action.util.json_data import digest

# A lock file speaks for installed packages, and logs grow while nothing changes.
_UNWATCHED_FOLDERS = ("node_modules", "__pycache__")
_UNWATCHED_SUFFIXES = (".log", ".out", ".err")
# No agent is shown these.
_UNSEEN = {"tools": {"__all__": {"annotations"}}}


class Started(Record):
    """Fingerprints of what a run's trials rest on."""

    parts: dict[str, str]
    files: dict[str, str]

    def change_since(self, earlier: "Started") -> str | None:
        """New files do not count: a run leaves some, and a new tool shows in the server's definitions."""
        parts = (name for name, value in self.parts.items() if earlier.parts.get(name) != value)
        files = (name for name, value in earlier.files.items() if self.files.get(name) != value)
        return next(parts, None) or next(files, None)


def fingerprints(
    run: Run, reference: Run | None, project: Project, not_the_servers: Sequence[Path]
) -> Started:
    config, root = project.config, project.checkout.path(".")
    parts = fixed_parts(run, config, project.redact) | {
        "the reference": digest(reference and reference.metadata.origin.model_dump(mode="json")),
        "the server": digest(run.server and run.server.model_dump(mode="json", exclude=_UNSEEN)),
    }
    hidden = hidden_from_server(
        root,
        [path for path in (*not_the_servers, root / project.document.name) if not root.is_relative_to(path)],
    )
    return Started(parts=parts, files=dict(_files(root, hidden)) if config.mcp_server.command else {})


def obstacle(started: Started, folder: Path) -> str | None:
    """Why the run in `folder` cannot go on as this one, if it cannot."""
    try:
        earlier = Started.model_validate_json((folder / STARTED).read_bytes())
    except (OSError, ValidationError):
        return f"{folder.name} holds no run to go on with"
    change = started.change_since(earlier)
    return change and f"{change} has changed since that run"


def saved_trials(folder: Path) -> list[Trial]:
    """Read from each trial's own file, since a run that was killed wrote no results."""
    trials = []
    for file in (folder / TRIALS).glob(f"*/*/{TRIAL}"):
        try:
            trials.append(Trial.model_validate_json(file.read_bytes()))
        except (OSError, ValidationError):
            continue
    return trials


def _files(root: Path, hidden: Callable[[Path], bool]) -> Iterator[tuple[str, str]]:
    own_output = {(status.st_dev, status.st_ino) for status in map(os.fstat, (1, 2))}
    for top, folders, names in os.walk(root):
        folders[:] = [
            name for name in folders if name not in _UNWATCHED_FOLDERS and not hidden(Path(top, name))
        ]
        for path in (Path(top, name) for name in names if not name.endswith(_UNWATCHED_SUFFIXES)):
            if path.is_symlink() or not path.is_file() or hidden(path) or not os.access(path, os.R_OK):
                continue
            status = path.stat()
            if (status.st_dev, status.st_ino) not in own_output:
                with path.open("rb") as file:
                    yield (
                        ascii(path.relative_to(root).as_posix())[1:-1],
                        hashlib.file_digest(file, "sha256").hexdigest()[:16],
                    )
