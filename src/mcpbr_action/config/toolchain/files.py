"""The files that a guess is made from."""

import os
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from mcpbr_action.config.workspaces import upwards

State = Literal["as it is", "base", "clean"]
"""`as it is` keeps what was installed and built. The `base` may have been lent packages, but is not built."""


@dataclass(frozen=True)
class Files:
    root: Path
    """Where the server starts, and its build."""
    top: Path
    """Nothing above it is there for the build."""
    state: State
    in_container: bool

    def inside(self, word: str) -> Path | None:
        """The place in the project that a word of a command would name."""
        path = Path(os.path.normpath(self.root / word))
        return path if path.is_relative_to(self.top) and not word.startswith(("/", "-")) else None

    def nearest(self, folder: Path, *names: str) -> Path | None:
        """The first folder from `folder` upwards with one of these files."""
        return next((each for each in upwards(folder, self.top) if has(each, *names)), None)

    def named(self, path: Path) -> str:
        return os.path.relpath(path, self.root)

    def script(self, folder: Path, steps: list[str]) -> str:
        """One line that runs `steps` in `folder`."""
        moving = [] if folder == self.root else [f"cd {shlex.quote(self.named(folder))}"]
        return " && ".join([*moving, *steps])


@dataclass(frozen=True)
class OwnServer:
    argv: list[str]
    folder: Path
    """Its package's."""
    names: list[str]
    """What its manual may call it in a command: a package, a program, a module or a file."""


def has(folder: Path, *names: str) -> bool:
    return any(os.path.lexists(folder / name) for name in names)
