"""The server's config as it is in the seal: the same with and without the user's secrets."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.dummies import dummy, keys_in_an_address, kind_of, look_alike, secrets_in
from mcpbr_action.config.needed_variables import ASSIGNMENT, EXAMPLE_FILES, Declared
from mcpbr_action.config.project import VARIABLE, Project
from mcpbr_action.config.server import ServerConfig
from mcpbr_action.util.files import MAX_LARGE_FILE_BYTES, read_text
from mcpbr_action.util.secrets import credentials_in, is_made_of_words

_OF_AN_ACCOUNT = ("url", "host", "email", "account")
_OWN_ADDRESSES = ("localhost", "127.0.0.1", "0.0.0.0", "::", "::1")
_ADDRESS = re.compile(r"""\b[\w+]{1,40}://(?:[^\s/@]*@)?(?P<host>\[::1\]|[\w.-]+)[^\s"']*""")
_ENV_FILES = (".env*", "*.env", ".dev.vars")
_ENV_FOLDERS = ("", "[!.]*/", "[!.]*/[!.]*/")
_NAMED = re.compile(r"""(?<![\w./-])([\w-]{1,100})(?:=|: ?| )["']?(?=([^\s"']+))""")
"""As in `KEY=value`, `--key value` and `X-Key: value`."""


@dataclass(frozen=True)
class WithoutSecrets:
    config: ServerConfig
    credentials: list[str]
    has_a_credential: bool
    """The config itself gives the server one."""
    files: dict[str, bytes]
    """The project's `.env` files that held a secret, by path."""
    replaced: list[str] = field(default_factory=list, repr=False, compare=False)
    """The real keys that were written out. They must be masked if the server is started unsealed."""
    stand_for: dict[str, str] = field(default_factory=dict, repr=False, compare=False)
    """By each real value, what the server gets in its place."""


def without_secrets(
    project: Project, server: ServerConfig, checkout: Checkout, declared: Mapping[str, Declared]
) -> WithoutSecrets:
    swaps = _Swaps(project, declared, _of_the_services(project, server))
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
    has_a_credential = bool(swaps.credentials)
    files = {
        name: other.encode()
        for name, text in _env_files(checkout).items()
        if (other := swaps.env_file(text)) != text
    }
    credentials = list(dict.fromkeys(swaps.credentials))
    return WithoutSecrets(
        server.model_copy(update=sealed),
        credentials,
        has_a_credential,
        files,
        swaps.replaced(),
        swaps.stand_for(),
    )


def _of_the_services(project: Project, server: ServerConfig) -> set[str]:
    """What a server needs to sign in to its own services, which are in the seal with it."""
    kept: set[str] = set()
    for service in server.services.values():
        for text in (*service.env.values(), *(service.arguments or ())):
            kept |= {text, text.partition("=")[2], *credentials_in(text)}
    written = map(_written_part, project.server_templates.values())
    for text in (*server.args, *server.env.values(), server.setup_command or "", *written):
        for address in _ADDRESS.finditer(text):
            if server.is_a_service(address["host"]):
                kept |= {address[0], *credentials_in(address[0])}
    return kept - {""}


class _Swaps:
    def __init__(self, project: Project, declared: Mapping[str, Declared], kept: set[str]) -> None:
        self._kept = kept
        self._templates, self._values = project.server_templates, project.server_variables
        self._declared = declared
        self._written: dict[str, str] = {}
        self._given: dict[str, str] = {}
        self._aliases: dict[str, str] = {}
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
        headers = [
            (name, self._templates.get(("headers", name), text)) for name, text in server.headers.items()
        ]
        # `GITHUB_TOKEN: ${CI_SECRET}` says what `CI_SECRET` is, wherever else it stands.
        for name, text in (*headers, *flags):
            found = VARIABLE.fullmatch(text.removeprefix("Bearer "))
            if found and kind_of(name) == "credential" and not kind_of(found[1]):
                self._aliases[found[1]] = name
        self._aliases |= {
            found[1]: name for name, text in env if (found := VARIABLE.fullmatch(text)) and kind_of(name)
        }
        for name, text in (*env, *flags, *(("argument", word) for word in words if "://" in word)):
            self._learn(name, _written_part(text))
        for name, text in env:
            self._hide(name, keys_in_an_address(_written_part(text)))
        setup = self._templates.get(("setup_command",), server.setup_command or "")
        for name, text in (*headers, *_named_values([*args, setup])):
            # The server's code or image may expect such a word.
            secrets = secrets_in(name, _written_part(text))
            self._hide(name, [secret for secret in secrets if not is_made_of_words(secret)])

    def text(self, template: str | None, text: str) -> str:
        return self._without_written(
            text if template is None else VARIABLE.sub(self._noted_variable, template)
        )

    def for_an_empty(self, name: str) -> str:
        return self._dummy(name) if kind_of(name) == "credential" else ""

    def env_file(self, text: str) -> str:
        for line in ASSIGNMENT.finditer(text):
            self._learn(line["name"], line["value"].strip())
            self._hide(line["name"], keys_in_an_address(line["value"]))

        def line_without(line: re.Match[str]) -> str:
            return line[0].removesuffix(line["value"]) + self._without_written(line["value"])

        return ASSIGNMENT.sub(line_without, text)

    def replaced(self) -> list[str]:
        return [real for real, other in self._written.items() if real != other and not is_made_of_words(real)]

    def stand_for(self) -> dict[str, str]:
        return {
            real: other for real, other in (self._given | self._written).items() if real and real != other
        }

    def _noted_variable(self, found: re.Match[str]) -> str:
        other = self._variable(found)
        self._given.setdefault(self._values.get(found[1], ""), other)
        return other

    def _learn(self, name: str, value: str) -> None:
        self.credentials += self._hide(name, secrets_in(name, value))

    def _hide(self, name: str, secrets: list[str]) -> list[str]:
        return [
            self._written.setdefault(secret, look_alike(secret, name))
            for secret in secrets
            if secret not in self._kept
        ]

    def _without_written(self, text: str) -> str:
        if not self._written:
            return text
        secrets = "|".join(map(re.escape, sorted(self._written, key=len, reverse=True)))
        # A password may also be a word, as in `postgres://postgres@host/postgres`.
        whole = rf"(?<![A-Za-z\d])(?:{secrets})(?![A-Za-z\d]|://)"
        return re.sub(whole, lambda found: self._written[found[0]], text)

    def _variable(self, found: re.Match[str]) -> str:
        name, value = self._aliases.get(found[1], found[1]), self._values.get(found[1], "")
        if value in _OWN_ADDRESSES or value in self._kept:
            return value
        kind = kind_of(name)
        if not value:
            return found[2] or (
                self._dummy(name) if kind and (found[2] is None or kind == "credential") else ""
            )
        if kind in _OF_AN_ACCOUNT or "://" in value:
            unnamed = kind not in _OF_AN_ACCOUNT and kind != "credential"
            return found[2] or ("" if found[2] == "" else self._dummy(f"{name}_URL" if unnamed else name))
        secrets = secrets_in(name, value)
        if secrets and (kind or found[2] or secrets == [value]):
            return found[2] or self._dummy(name)
        # Such as headers in JSON, which must stay JSON.
        self._learn(name, value)
        return value

    def _dummy(self, name: str) -> str:
        value = self._declared[name].value if name in self._declared else dummy(name)
        if kind_of(name) == "credential":
            self.credentials.append(value)
        return value


def _written_part(template: str) -> str:
    return VARIABLE.sub(lambda found: found[2] or "", template)


def _named_values(commands: list[str]) -> Iterator[tuple[str, str]]:
    """What may be a credential in a command line: by the name before it, or as a word of its own."""
    for text in map(_written_part, commands):
        if re.fullmatch(r"\w[\w-]*", text):
            yield "argument", text
        for found in _NAMED.finditer(text):
            name, value = found.groups()
            is_a_name = name[0] == "-" or found[0][len(name)] != " "
            if is_a_name and kind_of(name) == "credential" and value[0] not in "-$":
                yield name, value
        yield from (("argument", token) for token in re.findall(r"""(?i)\bbearer ([^\s"'$]+)""", text))


def _env_files(checkout: Checkout) -> dict[str, str]:
    root = checkout.path(".").resolve()
    patterns = [folder + name for folder in _ENV_FOLDERS for name in _ENV_FILES]
    found = (path for start in {root, checkout.top} for pattern in patterns for path in start.glob(pattern))
    names = {checkout.display(path): path for path in sorted(found)}
    return {
        name: read_text(path, name, MAX_LARGE_FILE_BYTES, errors="replace")
        for name, path in names.items()
        if path.is_file()
        and path.resolve() == path
        and path.name not in EXAMPLE_FILES
        and "node_modules" not in name
    }
