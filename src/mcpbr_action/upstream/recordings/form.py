"""A request without what is incidental: credentials, the order of keys, compression and nonces."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, unquote

from mcpbr_action.upstream.bodies import body_text
from mcpbr_action.upstream.interface import Request
from mcpbr_action.upstream.recordings.credentials import without_credentials
from mcpbr_action.upstream.recordings.times import TIME

# Only the kinds that a program makes afresh: UUIDs of versions 1, 4 and 7, and ULIDs.
ID = re.compile(
    r"(?i:[\da-f]{8}-?[\da-f]{4}-?[147][\da-f]{3}-?[89ab][\da-f]{3}-?[\da-f]{12})|0[1-7][\dA-HJKMNP-TV-Z]{24}"
)
_VALUE = re.compile(rf"(?<![A-Za-z\d])(?:{ID.pattern}|{TIME})(?![A-Za-z\d])")
_NONCE = re.compile(
    r"_|(?:\w+_)?nonce|cache_?bust(?:er)?|idempotency_?(?:key|token)|client_?(?:request_?)?token"
    r"|client_?mutation_?id",
    re.IGNORECASE,
)
_BOUNDARY = re.compile(r'boundary="?([^";\s]+)')
_READING_WORD = re.compile(
    r"(?:^|[\W_])(?:search|query|list|get|find|fetch|describe|lookup|read|count|info|history|token|jql)(?![a-z])"
)
_WRITING_WORD = re.compile(r"(?:^|[\W_])(?:create|add|update|set|mark|delete|remove)(?![a-z])")
_CHANGING_WORD = re.compile(r"mutation|\b(?:insert|update|delete|create|drop|alter)\s", re.IGNORECASE)


@dataclass(frozen=True)
class Form:
    outline: str
    """All of it, with a gap for each of `values`."""
    values: tuple[str, ...]
    """What may be a time or a fresh id."""
    in_the_path: int
    """How many of them."""
    place: str
    """The host and the path, with a slash at the end."""
    writes: bool


def form_of(request: Request, hide: Callable[[str], str] = str) -> Form:
    """`hide` masks the dummies that the server was given."""
    path, _, query = without_credentials(hide(request.target)).partition("?")
    # An encoded slash names another resource than a plain one.
    place = request.host + "/".join(unquote(part).replace("/", "%2F") for part in path.split("/"))
    body = _body(without_credentials(hide(body_text(request))), request.headers.get("content-type", ""))
    text = f"{request.method} {place}?{_fields(query)}\n{body}"
    return Form(
        _VALUE.sub("\0", text),
        tuple(_VALUE.findall(text)),
        len(_VALUE.findall(place)),
        f"{place.rstrip('/')}/",
        _writes(request, path, body),
    )


def _writes(request: Request, path: str, body: str) -> bool:
    """Many services read by `POST`."""
    if request.method != "POST":
        return request.method not in ("GET", "HEAD", "OPTIONS", "PROPFIND", "REPORT")
    action = request.headers.get("x-amz-target") or "/".join(path.split("/")[-1:])
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", action).lower()
    reads = "graphql" in path.lower() or _READING_WORD.search(words) or '"grant_type"' in body
    return not reads or bool(_WRITING_WORD.search(words) or _CHANGING_WORD.search(body))


def _body(text: str, kind: str) -> str:
    if boundary := _BOUNDARY.search(kind):
        return text.replace(boundary[1], "")
    with suppress(ValueError, RecursionError):
        return json.dumps(json.loads(text, object_hook=_without_nonces), sort_keys=True, ensure_ascii=False)
    return _fields(text) if "x-www-form-urlencoded" in kind else text


def _without_nonces(data: dict[str, Any]) -> dict[str, Any]:
    return {name: "" if _NONCE.fullmatch(name) else value for name, value in data.items()}


def _fields(query: str) -> str:
    """The values of one name keep their order."""
    pairs = sorted(
        parse_qsl(query, keep_blank_values=True, errors="surrogateescape"), key=lambda pair: pair[0]
    )
    kept = [(name, "" if _NONCE.fullmatch(name) else _body(value, "")) for name, value in pairs]
    return json.dumps(kept, ensure_ascii=False)
