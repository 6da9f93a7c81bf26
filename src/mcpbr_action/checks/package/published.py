"""What the check needs to know of a package, whatever its registry."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from mcpbr_action.config.toolchain.files import Files
from mcpbr_action.record.package import Release
from mcpbr_action.server.image import PROJECT

FOLDER = "/mcpbr-package"
"""Outside the project, so that nothing of the checkout is found from there."""
PACKED = f"{FOLDER}/packed"
"""It has a folder for each archive: `0` for the server's own, and then those of its workspace."""
ANOTHER_COMMAND = 97
"""The status of a packing which finds that the package's command is not the server's."""

Versions = dict[str, str]


class Published(Protocol):
    """Each script runs in a container of the built project."""

    @property
    def name(self) -> str: ...

    @property
    def registry(self) -> str: ...

    @property
    def installer(self) -> str:
        """The program that the scripts need."""

    @property
    def obstacle(self) -> str:
        """Why it cannot be installed as it stands, as a clause. Its publisher must do more than we know."""

    @property
    def last_step(self) -> str:
        """A script that runs before publishing alone. It often holds the whole test suite."""

    @property
    def packing(self) -> str: ...

    def installing(self, held_back: Sequence[Release]) -> str:
        """It starts with nothing installed."""

    @property
    def listings(self) -> tuple[str, str]:
        """Scripts that print the dependencies of the checkout, and of the fresh install."""

    def versions(self, checkout: bytes, fresh: bytes) -> tuple[Versions, Versions]:
        """From what those printed. The package's own dependencies come first."""

    def argv(self, of_the_checkout: Sequence[str]) -> list[str]: ...


def in_the_container(files: Files, path: Path) -> str:
    return shlex.quote((PROJECT / path.relative_to(files.top)).as_posix())


def writing(name: str, text: str) -> str:
    return f"printf %s {shlex.quote(text)} >{name}"


def with_on_path(folder: str, argv: Sequence[str]) -> list[str]:
    """As `npx` and `uvx` start a command."""
    return ["sh", "-c", f'PATH={folder}:$PATH; exec "$@"', "sh", *argv]
