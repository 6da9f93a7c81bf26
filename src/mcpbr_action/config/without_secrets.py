"""The server's config as it is in the seal: the same with and without the user's secrets."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.dummies import dummy, is_a_credential, kind_of, look_alike
from mcpbr_action.config.needed_variables import ASSIGNMENT, EXAMPLE_FILES, Declared
from mcpbr_action.config.project import VARIABLE, Project
from mcpbr_action.config.server import ServerConfig
from mcpbr_action.util.files import MAX_LARGE_FILE_BYTES, read_text
from mcpbr_action.util.secrets import credentials_in

_OF_AN_ACCOUNT = ("url", "host", "email", "account")
_OWN_ADDRESSES = ("localhost", "127.0.0.1", "0.0.0.0", "::", "::1")


@dataclass(frozen=True)
class WithoutSecrets:
    config: ServerConfig
    credentials: list[str]
    files: dict[str, bytes]
    """The project's `.env` files that held a secret, by name."""


def without_secrets(
    project: Project, server: ServerConfig, checkout: Checkout, declared: Mapping[str, Declared]
) -> WithoutSecrets:
    swaps = _Swaps(project, declared)
    texts: dict[tuple[str | int, ...], str] = {
        **{("args", index): word for index, word in enumerate(server.args)},
        **{("env", name): value for name, value in server.env.items()},
        **{("headers", name): value for name, value in server.headers.items()},
        ("setup_command",): server.setup_command or "",
    }
    swaps.learn_written(server)
    texts = {path: swaps.text(project.server_templates.get(path), text) for path, text in texts.items()}
    env = {name: texts["env", name] or swaps.for_an_empty(name) for name in server.env}
    sealed = {
        "args": [texts["args", index] for index in range(len(server.args))],
        "env": env,
        "headers": {name: texts["headers", name] for name in server.headers},
        "setup_command": texts["setup_command",] or None,
        "network": "none",
    }
    files = {
        name: other.encode()
        for name, text in _env_files(checkout).items()
        if (other := swaps.env_file(text)) != text
    }
    return WithoutSecrets(server.model_copy(update=sealed), list(dict.fromkeys(swaps.credentials)), files)


class _Swaps:
    def __init__(self, project: Project, declared: Mapping[str, Declared]) -> None:
        self._templates, self._values = project.server_templates, project.server_variables
        self._declared = declared
        self._written: dict[str, str] = {}
        # `GITHUB_TOKEN: ${CI_SECRET}` says what `CI_SECRET` is, wherever else it stands.
        self._aliases = {
            found[1]: str(path[1])
            for path, text in self._templates.items()
            if path[0] == "env" and (found := VARIABLE.fullmatch(text)) and kind_of(str(path[1]))
        }
        self.credentials: list[str] = []

    def learn_written(self, server: ServerConfig) -> None:
        """The credentials that stand in the config itself, or that a workflow has put in its `server`."""
        args = [self._templates.get(("args", index), word) for index, word in enumerate(server.args)]
        words = [part for word in args for part in (word.split("=", 1) if word[:1] == "-" else [word])]
        flags = [
            (flag, value)
            for flag, value in pairwise(words)
            if flag[:1] == "-" and value[:1] != "-" and kind_of(flag) == "credential"
        ]
        env = [(name, self._templates.get(("env", name), value)) for name, value in server.env.items()]
        for name, text in (*env, *flags, *(("argument", word) for word in words if "://" in word)):
            self._learn(name, VARIABLE.sub(lambda found: found[2] or "", text))

    def text(self, template: str | None, text: str) -> str:
        return self._without_written(text if template is None else VARIABLE.sub(self._variable, template))

    def for_an_empty(self, name: str) -> str:
        return self._dummy(name) if kind_of(name) == "credential" else ""

    def env_file(self, text: str) -> str:
        for line in ASSIGNMENT.finditer(text):
            self._learn(line["name"], line["value"].strip())

        def line_without(line: re.Match[str]) -> str:
            return line[0].removesuffix(line["value"]) + self._without_written(line["value"])

        return ASSIGNMENT.sub(line_without, text)

    def _learn(self, name: str, value: str) -> None:
        for secret in [value] if value and is_a_credential(name, value) else credentials_in(value):
            self.credentials.append(self._written.setdefault(secret, look_alike(secret, name)))

    def _without_written(self, text: str) -> str:
        if not self._written:
            return text
        secrets = "|".join(map(re.escape, sorted(self._written, key=len, reverse=True)))
        # A password may also be a word, as in `postgres://postgres@host/postgres`.
        whole = rf"(?<![A-Za-z\d])(?:{secrets})(?![A-Za-z\d]|://)"
        return re.sub(whole, lambda found: self._written[found[0]], text)

    def _variable(self, found: re.Match[str]) -> str:
        name, value = self._aliases.get(found[1], found[1]), self._values.get(found[1], "")
        if value in _OWN_ADDRESSES:
            return value
        kind = kind_of(name)
        if not value:
            return found[2] or (
                self._dummy(name) if kind and (found[2] is None or kind == "credential") else ""
            )
        if kind in _OF_AN_ACCOUNT or "://" in value:
            unnamed = kind not in _OF_AN_ACCOUNT and kind != "credential"
            return found[2] or ("" if found[2] == "" else self._dummy(f"{name}_URL" if unnamed else name))
        if is_a_credential(name, value) or credentials_in(value):
            return found[2] or self._dummy(name)
        return value

    def _dummy(self, name: str) -> str:
        value = self._declared[name].value if name in self._declared else dummy(name)
        if kind_of(name) == "credential":
            self.credentials.append(value)
        return value


def _env_files(checkout: Checkout) -> dict[str, str]:
    return {
        path.name: read_text(path, path.name, MAX_LARGE_FILE_BYTES, errors="replace")
        for path in checkout.path(".").glob(".env*")
        if path.is_file() and not path.is_symlink() and path.name not in EXAMPLE_FILES
    }
