"""The user's checkout and its config."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from mcpbr_action.core.config import Config
from mcpbr_action.core.config_secrets import is_format_word, written_secrets
from mcpbr_action.core.documents import Document, parse_yaml
from mcpbr_action.core.mcpbr_keys import without_mcpbr_keys
from mcpbr_action.record.base import Location
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.files import read_limited
from mcpbr_action.util.secrets import Redactor, has_secret_name, held_credentials, may_be_secret
from mcpbr_action.util.text import one_line
from mcpbr_action.util.validation import KeyPath, explain

VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")
_WORKFLOW_CREDENTIALS = re.compile(
    r"^\.git(/|$)|(^|/)(\.git/(.+/)?config|\.git-credentials|git-credentials-[^/]*|gha-creds-[^/]*)$"
)


@dataclass(frozen=True)
class Checkout:
    """The directory that the command runs in. Paths in a config are relative to it."""

    root: Path
    confined: bool = False
    """Set where a pull request wrote the config, so that it cannot name the runner's own files."""

    def path(self, name: str | Path) -> Path:
        try:
            path = Path(os.path.realpath(self.root / name))
            # For a name that is too long or a folder that is closed, this raises, as every later use would.
            path.exists()
        except (OSError, ValueError) as error:
            cause = error.strerror if isinstance(error, OSError) else "no path can hold that character"
            raise UsageError(f"Cannot use {one_line(str(name))}: {cause}.") from None
        if self.confined and not path.is_relative_to(os.path.realpath(self.root)):
            raise UsageError(f"{name} is outside the checkout, and the Action reads nothing there.")
        if self.withholds(path):
            raise UsageError(
                f"{name} is where a workflow keeps credentials, and the Action reads nothing there."
            )
        return path

    def withholds(self, path: Path) -> bool:
        """A fixture or a task could otherwise carry the token that git was left with to the server."""
        return self.confined and _WORKFLOW_CREDENTIALS.search(self.display(path)) is not None

    def display(self, path: Path) -> str:
        """`path` as a user would write it, and as GitHub wants it in an annotation."""
        root = os.path.realpath(self.root)
        return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()

    def files_with_credentials(self, environ: Mapping[str, str]) -> list[Path]:
        """Google's credentials file, and the `.env` files that hold the model key or a workflow's token."""
        held = Redactor(held_credentials(environ).values())
        files = (path for path in self.root.glob(".env*") if path.is_file() and not path.is_symlink())
        found = [path for path in files if (text := path.read_text(errors="replace")) != held(text)]
        # Google's own action writes it into the checkout.
        google = environ.get("GOOGLE_APPLICATION_CREDENTIALS", "").strip()
        return [*found, Path(os.path.realpath(self.root / google))] if google else found

    def yaml(self, name: str | Path) -> Document:
        path = self.path(name)
        return parse_yaml(self.display(path), read_limited(path, str(name)))


@dataclass(frozen=True)
class Project:
    checkout: Checkout
    config: Config
    document: Document
    redact: Redactor

    def location(self, *keys: str | int) -> Location:
        """Where the config says `keys`, for annotations about things that have no file of their own."""
        return Location(path=self.document.name, line=self.document.line(keys))


def load_project(
    checkout: Checkout, document: Document, environ: Mapping[str, str], overrides: Mapping[str, Any]
) -> Project:
    """Read a config. `overrides` are the top-level keys that flags set."""
    variables = _Variables(document, environ)
    data = variables.expand(without_mcpbr_keys(document), ())
    config = document.validate(Config, data)
    try:
        config = Config.model_validate(data | dict(overrides)) if overrides else config
    except ValidationError as invalid:
        raise UsageError(f"On the command line, {explain(invalid.errors()[0], Config)}") from None
    secrets = [*variables.secrets, *written_secrets(config.mcp_server)]
    redact = Redactor(secret for secret in secrets if not is_format_word(secret))
    return Project(checkout, config, replace(document, overridden=tuple(overrides)), redact)


class _Variables:
    """Expands `${VAR}` and `${VAR:-default}`, and remembers which secrets that let in."""

    def __init__(self, document: Document, environ: Mapping[str, str]) -> None:
        self._document = document
        self._environ = environ
        self._held = held_credentials(environ)
        self.secrets = list(self._held.values())
        self._without_held = Redactor(self.secrets)

    def expand(self, value: Any, path: KeyPath) -> Any:
        if isinstance(value, dict):
            # A key with nothing after it takes its default.
            return {key: self.expand(item, (*path, key)) for key, item in value.items() if item is not None}
        if isinstance(value, list):
            return [self.expand(item, (*path, index)) for index, item in enumerate(value)]
        if isinstance(value, str) and "\0" in value:
            raise self._document.error(
                path, "this holds a NUL character, which no command can take; remove it."
            )
        # The build's shell expands its own variables, from `env`.
        if isinstance(value, str) and path != ("mcp_server", "build"):
            return VARIABLE.sub(lambda found: self._lookup(found[1], found[2], path), value)
        return value

    def _lookup(self, name: str, default: str | None, path: KeyPath) -> str:
        value = self._environ.get(name)
        if name in self._held or self._without_held(value) != value:
            raise self._document.error(
                path,
                f"${{{name}}} holds the model key or the workflow's token, or an alert's secret; "
                "give the server its own, under another name.",
            )
        if not value and default is not None:
            return default
        if value is None:
            raise self._document.error(
                path, f"${{{name}}} is not set; set it, or write ${{{name}:-default}}."
            )
        if has_secret_name(name) or (path[0] == "mcp_server" and may_be_secret(name, value)):
            self.secrets.append(value)
        return value
