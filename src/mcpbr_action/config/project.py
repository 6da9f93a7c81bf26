"""A config that has been read, with its variables expanded and its secrets known."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from pydantic import ValidationError

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.documents import Document
from mcpbr_action.config.mcpbr_keys import without_mcpbr_keys
from mcpbr_action.config.secrets import is_format_word, written_secrets
from mcpbr_action.config.settings import Config
from mcpbr_action.record.base import Location
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.secrets import Redactor, has_secret_name, held_credentials, may_be_secret
from mcpbr_action.util.validation import KeyPath, explain

VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")


@dataclass(frozen=True)
class Project:
    checkout: Checkout
    config: Config
    document: Document
    redact: Redactor

    def with_settings(self, **settings: object) -> "Project":
        """With these keys of the config replaced. The values are not checked."""
        return replace(self, config=self.config.model_copy(update=settings))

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
