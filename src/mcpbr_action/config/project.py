"""A config that has been read, with its variables expanded and its secrets known."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import pairwise
from typing import Any

from pydantic import ValidationError

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.documents import Document, Unquoted
from mcpbr_action.config.dummies import kind_of
from mcpbr_action.config.extends import extended
from mcpbr_action.config.mcpbr_keys import without_mcpbr_keys
from mcpbr_action.config.server import LIVE, ServerConfig
from mcpbr_action.config.settings import Config
from mcpbr_action.record.base import Location
from mcpbr_action.record.run import Run
from mcpbr_action.record.transcript import Transcript
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.json_data import mapping_at, scalars
from mcpbr_action.util.secrets import (
    Redactor,
    credentials_in,
    has_secret_name,
    held_credentials,
    is_made_of_words,
    may_be_secret,
)
from mcpbr_action.util.validation import KeyPath, explain

VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")
_MEDIA_TYPES = re.compile(r"(application|text)/[\w.+-]+($|[,;])")

_GIVEN_TO_A_SERVER = [("env",), ("args",), ("headers",), ("setup_command",)]
_CALLS = ("checks", "call")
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
    server_templates: Mapping[KeyPath, str] = field(default_factory=dict)
    """By their place in `mcp_server`, the texts with `${VAR}` in them, as they are written."""
    server_variables: Mapping[str, str] = field(default_factory=dict, repr=False)
    """What those stand for."""
    is_recording: bool = False
    """Its sealed trials reach the real services after all."""

    def with_settings(self, **settings: object) -> "Project":
        """With these keys of the config replaced. The values are not checked."""
        return replace(self, config=self.config.model_copy(update=settings))

    def location(self, *keys: str | int) -> Location:
        """Where the config says `keys`, for annotations about things that have no file of their own."""
        source = self.document.source(keys)
        return Location(path=source.name, line=source.line(keys))


def load_project(
    checkout: Checkout, document: Document, environ: Mapping[str, str], overrides: Mapping[str, Any]
) -> Project:
    """Read a config. `overrides` are the top-level keys that flags set."""
    document = extended(checkout, document)
    variables = _Variables(document, environ)
    data = variables.expand(without_mcpbr_keys(document), ())
    config = document.validate(Config, data)
    try:
        config = Config.model_validate(data | dict(overrides)) if overrides else config
    except ValidationError as invalid:
        raise UsageError(f"On the command line, {explain(invalid.errors()[0], Config)}") from None
    redact = Redactor(held_credentials(environ).values())
    redact.add_named(variables.secrets | _written_secrets(config.mcp_server))
    _spare_what_is_written(document, redact)
    if any(map(is_made_of_words, [*redact.named.values(), *held_credentials(environ).values()])):
        redact.spare_words(_format_words())
    document = replace(document, overridden=tuple(overrides))
    return Project(checkout, config, document, redact, variables.templates, variables.values)


class _Variables:
    """Expands `${VAR}` and `${VAR:-default}`, and remembers which secrets that let in."""

    def __init__(self, document: Document, environ: Mapping[str, str]) -> None:
        self._document = document
        self._environ = environ
        self._held = held_credentials(environ)
        self.secrets: dict[str, str] = {}
        self.templates: dict[KeyPath, str] = {}
        self.values: dict[str, str] = {}
        self._without_held = Redactor(self._held.values())

    def expand(self, value: Any, path: KeyPath) -> Any:
        if isinstance(value, dict):
            given = (key for key, item in value.items() if item is not None or self._is_meant((*path, key)))
            return {key: self.expand(value[key], (*path, key)) for key in given}
        if isinstance(value, list):
            return [self.expand(item, (*path, index)) for index, item in enumerate(value)]
        if isinstance(value, str) and "\0" in f"{path[-1]}{value}":
            raise self._document.error(
                path, "this holds a NUL character, which no command can take; remove it."
            )
        # The build's shell expands its own variables, from `env`.
        if isinstance(value, str) and path != ("mcp_server", "build"):
            if path[0] == "mcp_server" and (names := [found[1] for found in VARIABLE.finditer(value)]):
                self.templates[path[1:]] = value
                self.values |= {name: self._environ.get(name, "") for name in names}
            text = VARIABLE.sub(lambda found: self._lookup(found[1], found[2], path), value)
            return Unquoted(text) if _is_an_argument(path) and self._document.unquoted(path) else text
        return value

    def _is_meant(self, path: KeyPath) -> bool:
        """A key with nothing after it takes its default, but a tool may stand alone and be sent `null`."""
        return bool(self._document.unquoted(path)) if _is_an_argument(path) else path[:-1] == _CALLS

    def _gets_a_dummy(self, name: str, path: KeyPath) -> bool:
        """A server that is sealed in its trials needs no account."""
        upstream = mapping_at(self._document.data, "mcp_server").get("upstream") or LIVE
        sealed = (
            VARIABLE.sub(lambda found: self._environ.get(found[1]) or found[2] or LIVE, str(upstream)) != LIVE
        )
        given = path[0] == "mcp_server" and path[1:2] in _GIVEN_TO_A_SERVER
        return sealed and given and bool(kind_of(name) or (path[1] == "env" and kind_of(str(path[-1]))))

    def _lookup(self, name: str, default: str | None, path: KeyPath) -> str:
        value = self._environ.get(name)
        if name in self._held or self._without_held(value) != value:
            raise self._document.error(
                path,
                f"${{{name}}} holds the model key or the workflow's token, or an alert's secret; "
                "give the server its own, under another name.",
            )
        if default is not None and value in (None, "", default):
            return default
        if value is None and self._gets_a_dummy(name, path):
            return ""
        if value is None and name in self._document.unset:
            raise UsageError(self._document.unset[name])
        if value is None:
            raise self._document.error(
                path, f"${{{name}}} is not set; set it, or write ${{{name}:-default}}."
            )
        if has_secret_name(name) or (path[0] == "mcp_server" and may_be_secret(name, value)):
            self.secrets[name] = value
        return value


def _is_an_argument(path: KeyPath) -> bool:
    return path[:2] == _CALLS and len(path) > 3


def _written_secrets(server: ServerConfig) -> dict[str, str]:
    """The credentials that stand in the config itself, by where: in `env`, a flag, an address or a header."""
    words = [part for word in server.args for part in (word.split("=", 1) if _is_flag(word) else [word])]
    found = {f"env {name}": value for name, value in server.env.items() if has_secret_name(name)}
    found |= {
        f"argument {index}": value
        for index, (flag, value) in enumerate(pairwise(words))
        if _is_flag(flag) and not _is_flag(value) and has_secret_name(flag.rpartition("-")[2])
    }
    addresses = [text for text in (server.url or "", *words, *server.env.values()) if "://" in text]
    inside = (credential for address in addresses for credential in credentials_in(address))
    found |= {f"address {index}": credential for index, credential in enumerate(inside)}
    found |= {"client secret": server.oauth.client_secret} if server.oauth else {}
    # Services name their credential's header as they like, so its name says nothing.
    headers = {
        f"header {name}": value for name, value in server.headers.items() if not _MEDIA_TYPES.match(value)
    }
    # A server that echoes an `Authorization` header may leave out the scheme.
    found |= {f"{name} without its scheme": value.partition(" ")[2] for name, value in headers.items()}
    return headers | {name: value for name, value in found.items() if may_be_secret("", value)}


def _is_flag(word: str) -> bool:
    return word.startswith("-")


def _spare_what_is_written(document: Document, redact: Redactor) -> None:
    """The config's own text is public, but for the keys through which a server is given credentials."""

    def literal(*values: object) -> list[str]:
        return [VARIABLE.sub(" ", text) for text in scalars([value for value in values if value])]

    server = mapping_at(document.data, "mcp_server")
    redact.spare(
        literal(document.data.get("agent_prompt"), server.get("system_prompt_append"), server.get("name"))
    )
    # An anchor under `x-` may hold a part of `mcp_server`.
    rest = [value for key, value in document.data.items() if not str(key).startswith(("mcp_server", "x-"))]
    redact.spare_words(literal(*rest, server.get("disallowed_native_tools"), server.get("services")))


@cache
def _format_words() -> list[str]:
    """As in `AUTH_SOURCE=config`. Masking such a word would break every request and schema."""
    schemas = json.dumps([record.model_json_schema(mode="serialization") for record in (Run, Transcript)])
    return [*re.findall(r'"([a-z_]+)"', schemas), _MESSAGES_API_WORDS]
