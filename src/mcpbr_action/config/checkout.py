"""The user's checkout, and which of its files may be read."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from mcpbr_action.config.documents import Document, parse_yaml
from mcpbr_action.config.workspaces import outermost_workspace, upwards
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.files import MAX_LARGE_FILE_BYTES, read_limited, read_text
from mcpbr_action.util.secrets import Redactor, held_credentials
from mcpbr_action.util.text import one_line

_WORKFLOW_CREDENTIALS = re.compile(
    r"^\.git(/|$)|(^|/)(\.git/(.+/)?config|\.git-credentials|git-credentials-[^/]*|gha-creds-[^/]*)$"
)
# Docker's, Podman's and Kubernetes' names for the same format.
_LOGIN_FILES = ("config.json", "auth.json", ".dockerconfigjson")
_LOGIN_SECRETS = ("auth", "password", "identitytoken", "registrytoken")


def holds_registry_logins(path: Path) -> bool:
    """Some workflows keep DOCKER_CONFIG in the workspace, under any name."""
    if path.name not in _LOGIN_FILES or path.is_symlink() or not path.is_file():
        return False
    try:
        logins = json.loads(path.read_bytes())["auths"].values()
        return any(login.get(key) for login in logins for key in _LOGIN_SECRETS)
    except (AttributeError, KeyError, OSError, RecursionError, TypeError, ValueError):
        return False


@dataclass(frozen=True)
class Checkout:
    """The directory that the command runs in. Paths in a config are relative to it."""

    root: Path
    confined: bool = False
    """Set where a pull request wrote the config, so that it cannot name the runner's own files."""
    within: Path | None = field(default=None, kw_only=True)
    """The workflow's workspace, where `root` is its `working-directory`."""

    @cached_property
    def top(self) -> Path:
        """All that the server's build may need: in a monorepo, the lock file and the other packages."""
        real = Path(os.path.realpath(self.within or self.root))
        return real if self.within or self.confined else outermost_workspace(real)

    @property
    def subfolder(self) -> Path:
        """`root`, from `top`."""
        return Path(os.path.realpath(self.root)).relative_to(self.top)

    @property
    def is_in_git(self) -> bool:
        return any((folder / ".git").exists() for folder in upwards(self.top / self.subfolder, self.top))

    def moved_to(self, top: Path) -> "Checkout":
        """The same place in another copy of the files."""
        return Checkout(top / self.subfolder, self.confined, within=top)

    def path(self, name: str | Path) -> Path:
        try:
            path = Path(os.path.realpath(self.root / name))
            # For a name that is too long or a folder that is closed, this raises, as every later use would.
            path.exists()
        except (OSError, ValueError) as error:
            cause = error.strerror if isinstance(error, OSError) else "no path can hold that character"
            raise UsageError(f"Cannot use {one_line(str(name))}: {cause}.") from None
        if self.confined and not path.is_relative_to(self.top):
            raise UsageError(f"{name} is outside the checkout, and the Action reads nothing there.")
        if self.withholds(path):
            raise UsageError(
                f"{name} is where a workflow keeps credentials, and the Action reads nothing there."
            )
        return path

    def withholds(self, path: Path) -> bool:
        """A fixture or a task could otherwise carry git's token or a registry's login to the server."""
        if not self.confined:
            return False
        names = (self.display(path), os.path.relpath(path, self.top))
        return any(map(_WORKFLOW_CREDENTIALS.search, names)) or holds_registry_logins(path)

    def display(self, path: Path) -> str:
        """`path` as a user would write it."""
        root = os.path.realpath(self.root)
        inside = path.is_relative_to(root) or path.is_relative_to(self.top)
        return Path(os.path.relpath(path, root) if inside else path).as_posix()

    def files_with_credentials(self, environ: Mapping[str, str]) -> list[Path]:
        """Google's credentials file, and the `.env` files that hold the model key or a workflow's token."""
        held = Redactor(held_credentials(environ).values())
        named = (path for folder in upwards(self.path("."), self.top) for path in folder.glob(".env*"))
        files = (path for path in named if path.is_file() and not path.is_symlink())
        texts = {path: read_text(path, path.name, MAX_LARGE_FILE_BYTES, errors="replace") for path in files}
        found = [path for path, text in texts.items() if held(text) != text]
        # Google's own action writes it into the checkout.
        google = environ.get("GOOGLE_APPLICATION_CREDENTIALS", "").strip()
        return [*found, Path(os.path.realpath(self.root / google))] if google else found

    def yaml(self, name: str | Path) -> Document:
        path = self.path(name)
        return parse_yaml(self.display(path), read_limited(path, str(name)))
