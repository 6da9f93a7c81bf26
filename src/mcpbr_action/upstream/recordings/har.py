"""HAR 1.2, as `record` writes it and as browsers and proxies do."""

import base64
import binascii
import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from http.client import responses
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from pydantic import BaseModel, Field, ValidationError

from mcpbr_action import __version__
from mcpbr_action.upstream.bodies import uncompressed
from mcpbr_action.upstream.interface import Reply, Request, is_a_header
from mcpbr_action.upstream.recordings.credentials import COOKIES
from mcpbr_action.upstream.recordings.take import Entry, Take
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.files import MAX_LARGE_FILE_BYTES, json_error, read_limited
from mcpbr_action.util.json_data import Json

CREATOR = "mcpbr-action"

_CHARSET = re.compile(r"""charset=["']?([\w-]+)""", re.IGNORECASE)
_REMEDY = "restore it from git, or run `mcpbr-action record`"
_MARKS = {
    rb"(?m)^<{7} ": "holds a merge conflict; take one side, or run `mcpbr-action record`",
    rb"\Aversion https://git-lfs": "is only a pointer to Git LFS; check it out with `lfs: true`",
}


class _Pair(BaseModel):
    name: str
    value: Any = None


class _Body(BaseModel):
    kind: str | None = Field(None, alias="mimeType")
    text: str | None = None
    size: float | None = None
    encoding: str | None = None
    own_encoding: str | None = Field(None, alias="_encoding")
    params: list[_Pair] | None = None


class _Request(BaseModel):
    method: str
    url: str
    headers: list[_Pair] = []
    body: _Body | None = Field(None, alias="postData")


class _Response(BaseModel):
    status: int
    headers: list[_Pair] = []
    content: _Body | None = None


class _Entry(BaseModel):
    request: _Request
    response: _Response | None = None
    started: str | None = Field(None, alias="startedDateTime")
    pageref: str | None = None


class _Log(BaseModel):
    entries: list[_Entry]
    creator: Json | None = None


class _Har(BaseModel):
    log: _Log


def read_har(path: Path, name: str) -> list[Take]:
    """Ours has a page for each take. Any other is one take. Raises UsageError."""
    log = _parsed(read_limited(path, name, MAX_LARGE_FILE_BYTES), name).log
    ours = (log.creator or {}).get("name") == CREATOR
    pages: dict[str | None, list[Entry]] = {}
    for number, written in enumerate(log.entries, 1):
        try:
            entry = _entry(written, ours)
        except ValueError as error:
            cause = (
                "a body that is not base64"
                if isinstance(error, binascii.Error)
                else "an invalid address or text"
            )
            raise UsageError(f"{name} is damaged: entry {number} has {cause}; {_REMEDY}.") from None
        if entry:
            pages.setdefault(written.pageref if ours else None, []).append(entry)
    if not ours and all(entry.at for entry in pages.get(None, [])):
        # The format does not promise an order.
        pages.get(None, []).sort(key=lambda entry: entry.at or datetime.now(UTC))
    return [Take(entries, ours=ours) for entries in pages.values()]


def _parsed(content: bytes, name: str) -> _Har:
    try:
        return _Har.model_validate(json.loads(content))
    except ValidationError as invalid:
        problem = invalid.errors()[0]
        place = ".".join(map(str, problem["loc"])) or "log"
        wrong = "is missing" if problem["type"] == "missing" or not problem["loc"] else "has the wrong type"
        raise UsageError(f"{name} is not a whole HAR file: `{place}` {wrong}; {_REMEDY}.") from None
    except (ValueError, RecursionError) as error:
        for mark, meaning in _MARKS.items():
            if re.search(mark, content):
                raise UsageError(f"{name} {meaning}.") from None
        raise UsageError(f"{str(json_error(name, error)).rstrip('.')}; {_REMEDY}.") from None


def _entry(written: _Entry, ours: bool) -> Entry | None:
    """None for what nobody can serve: a failure, a socket, or a body that the browser did not save."""
    address, response = urlsplit(written.request.url), written.response
    if not response or not 200 <= response.status <= 599 or address.scheme not in ("http", "https"):
        return None
    content, status = response.content or _Body.model_construct(), response.status
    if content.text is None and (content.size or 0) > 0 and status < 300 and written.request.method != "HEAD":
        return None
    if status == 304 and not ours:
        # The browser had the body, and the server has not.
        if not content.text:
            return None
        status = 200
    secure = address.scheme == "https"
    host = address.netloc.rpartition("@")[2].lower().removesuffix(":443" if secure else ":80")
    target = (address.path or "/") + (f"?{address.query}" if address.query else "")
    sent, body = _message(written.request.headers, written.request.body)
    request = Request(host, written.request.method.upper(), target, sent, body, secure)
    headers, body = _message(response.headers, content)
    return Entry(request, Reply(status, body, headers), _moment(written.started))


def _message(pairs: list[_Pair], written: _Body | None) -> tuple[dict[str, str], bytes]:
    headers: dict[str, str] = {}
    for name, value in ((pair.name.lower(), str(pair.value or "")) for pair in pairs):
        if is_a_header(name, value) and name not in COOKIES:
            headers[name] = f"{headers[name]}\n{value}" if name in headers else value
    if written and written.kind and is_a_header("content-type", written.kind):
        headers.setdefault("content-type", written.kind)
    body = _bytes(written, headers.get("content-type", "")) if written else b""
    # The format asks for a body without its compression, and some tools keep it all the same.
    body = uncompressed(body, headers) or body
    headers.pop("content-encoding", None)
    return headers, body


def _bytes(written: _Body, kind: str) -> bytes:
    if not written.text:
        return urlencode([(pair.name, pair.value or "") for pair in written.params or ()]).encode()
    if (written.encoding or written.own_encoding or "").lower() == "base64":
        return base64.b64decode("".join(written.text.split()), validate=True)
    with suppress(LookupError, UnicodeError):
        return written.text.encode(_charset(kind))
    return written.text.encode(errors="replace")


def _charset(kind: str) -> str:
    return found[1].lower() if (found := _CHARSET.search(kind)) else "utf-8"


def _moment(text: str | None) -> datetime | None:
    with suppress(ValueError):
        moment = datetime.fromisoformat(text or "")
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return None


def as_har(title: str, takes: Sequence[Sequence[Entry]]) -> bytes:
    named = {f"trial-{number}": take for number, take in enumerate(takes, 1) if take}
    log = {
        "version": "1.2",
        "creator": {"name": CREATOR, "version": __version__},
        "pages": [
            {"id": page, "title": title, "startedDateTime": _started(take[0]), "pageTimings": {}}
            for page, take in named.items()
        ],
        "entries": [_written(page, entry) for page, take in named.items() for entry in take],
    }
    return (json.dumps({"log": log}, indent=2, ensure_ascii=False) + "\n").encode(errors="replace")


def _started(entry: Entry) -> str:
    return (entry.at or datetime.now(UTC)).isoformat(timespec="milliseconds")


def _written(page: str, entry: Entry) -> Json:
    request, reply, wait = entry.request, entry.reply, round(1000 * entry.seconds)
    query = parse_qsl(request.target.partition("?")[2], keep_blank_values=True)
    sent = {"postData": _content(request.body, request.headers, "_encoding")} if request.body else {}
    return {
        "pageref": page,
        "startedDateTime": _started(entry),
        "time": wait,
        "request": {"method": request.method, "url": request.url, "queryString": _pairs(query)}
        | _common(request.headers, request.body)
        | sent,
        "response": {"status": reply.status, "statusText": responses.get(reply.status, "")}
        | _common(reply.headers, reply.body)
        | {"redirectURL": reply.headers.get("location", "")}
        | {"content": {"size": len(reply.body)} | _content(reply.body, reply.headers, "encoding")},
        "cache": {},
        "timings": {"send": 0, "wait": wait, "receive": 0},
    }


def _common(headers: Mapping[str, str], body: bytes) -> Json:
    lines = [(name, line) for name, value in headers.items() for line in value.split("\n")]
    return {"httpVersion": "HTTP/1.1", "headers": _pairs(lines), "cookies": []} | {
        "headersSize": -1,
        "bodySize": len(body),
    }


def _pairs(pairs: list[tuple[str, str]]) -> list[Json]:
    return [{"name": name, "value": value} for name, value in pairs]


def _content(body: bytes, headers: Mapping[str, str], encoding_key: str) -> Json:
    kind = headers.get("content-type", "")
    if is_text(body) and (_charset(kind) == "utf-8" or (body.isascii() and "16" not in _charset(kind))):
        return {"mimeType": kind, "text": body.decode()}
    return {"mimeType": kind, "text": base64.b64encode(body).decode(), encoding_key: "base64"}


def is_text(body: bytes) -> bool:
    try:
        return "\0" not in body.decode()
    except UnicodeDecodeError:
        return False
