"""The variables that a server needs, from its `server.json`, its `.env.example` and its own errors."""

import re
from contextlib import suppress
from dataclasses import dataclass

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.dummies import dummy, kind_of
from mcpbr_action.util.caching import lazy_pattern
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.files import read_json, read_text
from mcpbr_action.util.json_data import as_object, objects_at, text_at
from mcpbr_action.util.text import printable

EXAMPLE_FILES = (".env.example", ".env.sample", ".env.template", ".env.dist", "env.example", "example.env")
ASSIGNMENT = lazy_pattern(
    r"""^[ \t]*(?P<comment>\#[ \t]*)?(?:export[ \t]+)?(?P<name>[A-Za-z_]\w*)[ \t]*=[ \t]*
    (?P<quote>["'])?(?P<value>(?(quote)(?s:(?!(?P=quote))[^\\]|\\.)*|(?:(?![ \t]\#)[^\r\n])*))""",
    re.MULTILINE | re.VERBOSE,
)
"""A line of a `.env` file."""

_MOST = 40
_NAME = lazy_pattern(r"[A-Za-z_][A-Za-z\d_]{0,99}")
_TO_FILL_IN = lazy_pattern(r"^$|your|[<{\[]|\.\.\.|xxx|change.?me|replace", re.IGNORECASE)
_COMPLAINT = lazy_pattern(
    r"requir|missing|not (set|defined|found|provided|configured)|unset|undefined|must|please|\bset\b|\bno\b"
    r"|provide|KeyError|empty|need",
    re.IGNORECASE,
)
_IN_CAPITALS = lazy_pattern(
    r"(?<![\w/-])(?:[A-Z][A-Z\d]*(?:_[A-Z\d]+)+|[A-Z]{0,20}(?:TOKEN|APIKEY|PASSWORD|SECRET))\b"
    r"|(?<=KeyError: ')[A-Z]{3,40}(?=')",
    re.ASCII,
)
_FIELD_REQUIRED = lazy_pattern(r"^(\w+)\n +Field required", re.MULTILINE)
_ABOUT_THE_ENVIRONMENT = lazy_pattern(r"\benv(iron|ironment|s)?\b", re.IGNORECASE)
_ERROR_CODE = lazy_pattern(r"(ERR|ERROR|E|INVALID)_|NODE_(?!RED_)|.*_(NOT_FOUND|ERROR|FAILED)$")
_EXAMPLE_OF_A_FORMAT = {"number": "1", "boolean": "false"}
_LOG_READ = 20_000
_LINES_OF_A_LIST = 8


@dataclass(frozen=True)
class Declared:
    name: str
    example: str
    required: bool

    @property
    def value(self) -> str:
        """What a sealed server gets."""
        kind = kind_of(self.name)
        return (
            dummy(self.name, self.example)
            if kind == "credential" or _TO_FILL_IN.search(self.example)
            else self.example
        )


def declared_variables(checkout: Checkout) -> dict[str, Declared]:
    """A file that cannot be read declares nothing: the server may well do without."""
    found: dict[str, Declared] = {}
    for file in EXAMPLE_FILES:
        with suppress(UsageError):
            for line in ASSIGNMENT.finditer(read_text(checkout.path(file), file, errors="replace")):
                name, example = line["name"], line["value"].strip()
                kind = kind_of(name)
                # `PORT` is the server's own, and may be what makes it speak HTTP.
                to_fill_in = kind and name not in ("PORT", "HOST") and _TO_FILL_IN.search(example)
                needed = kind == "credential" or bool(to_fill_in)
                if not (line["comment"] and name in found):
                    found[name] = Declared(name, example, needed and not line["comment"])
    with suppress(UsageError):
        for package in objects_at(
            as_object(read_json(checkout.path("server.json"), "server.json")), "packages"
        ):
            for each in (
                *objects_at(package, "environmentVariables"),
                *objects_at(package, "environment_variables"),
            ):
                name = text_at(each, "name")
                choices = each["choices"] if isinstance(each.get("choices"), list) else []
                examples = (*map(each.get, ("value", "default", "placeholder")), *choices)
                usual = _EXAMPLE_OF_A_FORMAT.get(text_at(each, "format"), "")
                example = next((text for text in examples if text and isinstance(text, str)), usual)
                needed = any(map(each.get, ("isRequired", "isSecret", "is_required", "is_secret")))
                found[name] = Declared(name, example, needed)
    return {name: each for name, each in found.items() if _NAME.fullmatch(name) and "\0" not in each.example}


def named_as_missing(log: str) -> list[str]:
    """The variables that a server's error asks for."""
    # A line of JSON has its line ends escaped.
    log = printable(log[-_LOG_READ:]).replace("\\n", "\n")
    names = [name.upper() for name in _FIELD_REQUIRED.findall(log)]
    lines = log.splitlines()
    for index, line in enumerate(lines):
        for name in _IN_CAPITALS.findall(line):
            near = "\n".join(lines[max(index - _LINES_OF_A_LIST, 0) : index + 2])
            is_a_variable = kind_of(name) or _ABOUT_THE_ENVIRONMENT.search(near)
            # A failure that names a credential wants it, in whatever words or language.
            wanted = kind_of(name) == "credential" or (is_a_variable and _COMPLAINT.search(near))
            if wanted and not _ERROR_CODE.match(name):
                names.append(name)
    return list(dict.fromkeys(names))[:_MOST]
