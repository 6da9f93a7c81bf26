"""A config that has been read, with its variables expanded and its secrets known."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from typing import Any

from pydantic import ValidationError

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.documents import Document
from mcpbr_action.config.mcpbr_keys import without_mcpbr_keys
from mcpbr_action.config.server import ServerConfig
from mcpbr_action.config.settings import Config
from mcpbr_action.record.base import Location
from mcpbr_action.record.run import Run
from mcpbr_action.record.transcript import Transcript
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.secrets import (
    Redactor,
    credentials_in,
    has_secret_name,
    held_credentials,
    may_be_secret,
)
from mcpbr_action.util.validation import KeyPath, explain

VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")

_MESSAGES_API_WORDS = (
    "messages assistant content tool_use_id tool_result thinking signature source base64 media_type "
    "max_tokens cache_control ephemeral output_config json_schema"
)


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
    secrets = [*variables.secrets, *_written_secrets(config.mcp_server)]
    redact = Redactor(secret for secret in secrets if not _is_format_word(secret))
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


def _written_secrets(server: ServerConfig) -> list[str]:
    """The credentials that stand in the config itself: in `env`, a header, a flag or an address."""
    words = [part for word in server.args for part in (word.split("=", 1) if _is_flag(word) else [word])]
    found = [value for name, value in (server.env | server.headers).items() if has_secret_name(name)]
    found += [
        value
        for flag, value in pairwise(words)
        if _is_flag(flag) and not _is_flag(value) and has_secret_name(flag.rpartition("-")[2])
    ]
    addresses = [text for text in (server.url or "", *words, *server.env.values()) if "://" in text]
    found += [credential for address in addresses for credential in credentials_in(address)]
    # A server that echoes an `Authorization` header may leave out the scheme.
    found += [value.partition(" ")[2] for value in server.headers.values() if value in found]
    return [value for value in found if may_be_secret("", value)]


def _is_flag(word: str) -> bool:
    return word.startswith("-")


def _is_format_word(value: str) -> bool:
    """As in `AUTH_SOURCE=config`. Masking it would break every record and request, and hide nothing."""
    return re.fullmatch(r"[a-z_]+(64)?", value) is not None and value in _format_words()


@cache
def _format_words() -> str:
    schemas = json.dumps([record.model_json_schema(mode="serialization") for record in (Run, Transcript)])
    return " ".join([*re.findall(r'"([a-z_]+)"', schemas), _MESSAGES_API_WORDS])
