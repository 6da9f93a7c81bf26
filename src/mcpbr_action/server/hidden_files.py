"""Which of the user's files the server may see."""

import os
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from mcpbr_action.util.errors import UsageError

# `.git` holds the checkout's token, its submodules' tokens, and history with the answers in it.
_PRIVATE_NAMES = (".git", ".git-credentials", "git-credentials-*.config")
# A run folder holds solved tasks. A virtualenv points at an interpreter that the container lacks.
_FOLDER_MARKERS = (".mcpbr-run", "pyvenv.cfg")


def hidden_from_server(root: Path, answers: Sequence[Path]) -> Callable[[Path], bool]:
    """A test for the files and folders under `root`, a real path, that the server's copy leaves out."""
    hidden = {Path(os.path.realpath(root / answer)) for answer in answers}
    if any(root.is_relative_to(answer) for answer in hidden):
        raise UsageError(
            "The tasks' folder contains the server's own files, so the server would see the answers; "
            "move the tasks to a folder of their own."
        )

    def leave_out(path: Path) -> bool:
        path = root / path
        return (
            path in hidden
            or any(fnmatchcase(path.name, pattern) for pattern in _PRIVATE_NAMES)
            or any(os.path.lexists(path / marker) for marker in _FOLDER_MARKERS)
        )

    return leave_out
