"""Which values are secret, and their removal from anything that is shown or stored."""

import base64
import html
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import TypeVar, cast
from urllib.parse import quote, quote_plus, unquote

from mcpbr_action.util.text import map_text

MASK = "[redacted]"
# Masking anything shorter would shred ordinary text, and protect little.
SHORTEST_SECRET = 6
# A piece of a secret is more often ordinary text than a whole one is.
_SHORTEST_PIECE = 12

_OURS = re.compile(
    r"ANTHROPIC_(API_KEY|AUTH_TOKEN|CUSTOM_HEADERS)|CLAUDE_CODE_OAUTH_TOKEN"
    r"|(GITHUB|GH)_(ENTERPRISE_)?TOKEN|ACTIONS_.*TOKEN|INPUT_.*(KEY|TOKEN)"
    # Whatever `provider` says, since a pull request can change that.
    r"|AWS_(BEARER_TOKEN_BEDROCK|ACCESS_KEY_ID|SECRET_ACCESS_KEY|SESSION_TOKEN)|CLOUDSDK_AUTH_ACCESS_TOKEN"
    r"|MCPBR_((SLACK|DISCORD)_WEBHOOK|SMTP_PASSWORD)"
)
_SECRET_NAME = re.compile(r"key|token|secret|passw|auth(?!or(?!i))|credential|cookie|webhook", re.IGNORECASE)
_HARMLESS_VALUE = re.compile(r"[A-Za-z]{1,12}|[\d.]{1,8}|/[\w./-]*")
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s]+)@")
_AFTER_SCHEME = re.compile(r"(?i)\b(?:bearer|basic|token) (\S+)")
_ASSIGNMENT = re.compile(r"""\b(\w+)(?:=|": *")([^\s&;"]+)""")
# What stands where `clip`, `one_line` or a sandbox has shortened something.
_CUT = re.compile(r"(…|\n\[[\d,]+ (?:characters|bytes) cut\]\n)")

Value = TypeVar("Value")


def held_credentials(environ: Mapping[str, str]) -> dict[str, str]:
    """The variables with the model's, the workflow's and the alerts' credentials, which no server may get."""
    return {name: value for name, value in environ.items() if _OURS.fullmatch(name)}


def has_secret_name(name: str) -> bool:
    return _SECRET_NAME.search(name) is not None


def may_be_secret(name: str, value: str) -> bool:
    """Everything from the environment is secret, except plain words, small numbers and paths."""
    return has_secret_name(name) or not _HARMLESS_VALUE.fullmatch(value)


def credentials_in(text: str) -> list[str]:
    """What a program would pick out of an address, a header, a connection string or JSON."""
    named = [value for name, value in _ASSIGNMENT.findall(text) if has_secret_name(name)]
    found = [*_URL_PASSWORD.findall(text), *_AFTER_SCHEME.findall(text), *named]
    return [form for each in found for form in (each, unquote(each)) if may_be_secret("", form)]


class Redactor:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._forms: list[str] = []
        self.add(secrets)

    def add(self, secrets: Iterable[str]) -> None:
        forms = set(self._forms)
        for secret in map(str.strip, secrets):
            # A patch or a log puts something before each line of a key.
            lines = [line for line in map(str.strip, secret.splitlines()) if len(line) >= 2 * _SHORTEST_PIECE]
            for part in {secret, *lines, *credentials_in(secret)}:
                if len(part) >= SHORTEST_SECRET:
                    forms.update(_spellings(part))
        # Longest first, so that a secret which contains another goes whole.
        self._forms = sorted(forms, key=lambda form: (-len(form), form))

    @property
    def has_secrets(self) -> bool:
        return bool(self._forms)

    def __call__(self, value: Value) -> Value:
        """`value` without secrets: text, or JSON data with text inside."""
        return cast(Value, map_text(value, self._scrub)) if self._forms else value

    def _scrub(self, text: str) -> str:
        if len(text) < SHORTEST_SECRET:
            return text
        for form in self._forms:
            text = text.replace(form, MASK)
        if "…" not in text and " cut]" not in text:
            return text
        pieces = _CUT.split(text)
        for mark in range(1, len(pieces), 2):
            before, after = pieces[mark - 1], pieces[mark + 1]
            for form in self._forms:
                if kept := _overlap(before, form):
                    before = before[:-kept] + MASK
                if kept := _overlap(form, after):
                    after = MASK + after[kept:]
            pieces[mark - 1], pieces[mark + 1] = before, after
        return "".join(pieces)


def _overlap(first: str, second: str) -> int:
    """The length of the longest piece that ends `first` and begins `second`, or 0."""
    if len(second) < _SHORTEST_PIECE:
        return 0
    start = max(len(first) - len(second), 0)
    while (start := first.find(second[:_SHORTEST_PIECE], start)) >= 0:
        if second.startswith(first[start:]):
            return len(first) - start
        start += 1
    return 0


def _spellings(secret: str) -> Iterator[str]:
    """As programs write a value by accident. One that means to hide it cannot be caught."""
    data, in_json = secret.encode(errors="replace"), json.dumps(secret)[1:-1]
    yield from (secret, in_json, json.dumps(in_json)[1:-1], json.dumps(secret, ensure_ascii=False)[1:-1])
    yield from (repr(secret)[1:-1], html.escape(secret), quote(data), quote(data, safe=""), quote_plus(data))
    yield base64.b64encode(data).decode().rstrip("=")
    # Inside a longer text, as in Basic authentication, it starts at any of three places in a group.
    for shift in range(3):
        inner = base64.b64encode(data[shift : shift + (len(data) - shift) // 3 * 3]).decode()
        if len(inner) >= _SHORTEST_PIECE:
            yield from (inner, inner.replace("+", "-").replace("/", "_"))
