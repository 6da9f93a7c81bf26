"""A request taken apart into the places where an argument can arrive."""

import base64
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any
from urllib.parse import parse_qsl

from mcpbr_action.upstream.interface import Request
from mcpbr_action.util.json_data import compact_json
from mcpbr_action.util.text import well_formed

Endpoint = tuple[str, str, str]
"""The method, host and path."""

_MOST_FIELDS = 300
_LONGEST = 8_000
_DEEPEST = 12
_PART = re.compile(r'; name="([^"]*)"([^\r]*)\r\n(?:[^\r]+\r\n)*\r\n(.*?)\r\n--', re.DOTALL)
_GRANT = re.compile(r"^grant_type$|/oauth2?/(?:[\w.]+/)*token$|/installations/\w+/access_tokens$")


@dataclass(frozen=True)
class Heard:
    method: str
    host: str
    path: str
    """As it was sent. All else is decoded."""
    query: dict[str, str]
    body: dict[str, str]
    headers: dict[str, str]
    credential: bool
    data: Any = None
    """The body, if it is JSON."""

    @property
    def endpoint(self) -> Endpoint:
        return self.method, self.host, self.path

    @property
    def line(self) -> str:
        query = "&".join(f"{name}={value}" for name, value in self.query.items())
        return f"{self.method} {self.host}{self.path}{'?' * bool(query)}{query}"

    @property
    def signs_in(self) -> bool:
        """It asks for a token, which the server then keeps for all its tools."""
        return self.method == "POST" and any(map(_GRANT.search, (self.path, *self.body, *self.query)))

    def repeats(self, other: "Heard") -> bool:
        return (self.endpoint, self.query, self.body) == (other.endpoint, other.query, other.body)


def heard(request: Request, credentials: Sequence[str]) -> Heard:
    """The dummies are taken out, so that no reply gives one back."""
    path, _, query = request.target[:_LONGEST].partition("?")
    text = request.body.decode(errors="replace")
    everything = "\n".join([request.target, text, *request.headers.values(), _basic(request)])
    held = [each for each in credentials if each and each in everything]
    for each in held:
        path, query, text = (part.replace(each, "…") for part in (path, query, text))
    data = None
    with suppress(ValueError, RecursionError):
        data = well_formed(json.loads(text))
    if isinstance(data, dict | list):
        body = _joined(leaves(data))
    else:
        body = _fields(text, request.headers.get("content-type", ""))
    pairs = _joined(iter(parse_qsl(query, keep_blank_values=True)))
    return Heard(request.method, request.host, path, pairs, body, dict(request.headers), bool(held), data)


def leaves(value: Any, name: str = "", depth: int = 0) -> Iterator[tuple[str, str]]:
    """Each plain value as text, under its name with dots between the levels. A list is no level."""
    if isinstance(value, dict) and value and depth < _DEEPEST:
        for key, inner in value.items():
            yield from leaves(inner, f"{name}.{key}" if name else key, depth + 1)
    elif isinstance(value, list) and value and depth < _DEEPEST:
        for inner in value:
            yield from leaves(inner, name, depth + 1)
    elif name or value not in ({}, []):
        yield name, value if isinstance(value, str) else "…" if depth == _DEEPEST else compact_json(value)


def _fields(text: str, kind: str) -> dict[str, str]:
    if "x-www-form-urlencoded" in kind:
        return _joined(iter(parse_qsl(text, keep_blank_values=True)))
    if "multipart/" in kind:
        parts = _PART.findall(text[: 4 * _LONGEST])
        return _joined((name, f"{file.lstrip('; ')} {value}".strip()) for name, file, value in parts)
    return {"": text[:_LONGEST]} if text else {}


def _joined(pairs: Iterator[tuple[str, str]]) -> dict[str, str]:
    found: dict[str, str] = {}
    for name, value in islice(pairs, _MOST_FIELDS):
        found[name] = (f"{found[name]}, {value}" if name in found else value)[:_LONGEST]
    return found


def _basic(request: Request) -> str:
    kind, _, value = request.headers.get("authorization", "").partition(" ")
    with suppress(ValueError):
        return base64.b64decode(value).decode(errors="replace") if kind.lower() == "basic" else ""
    return ""
