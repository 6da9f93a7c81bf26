"""What the stand-in answers. Nobody has told it the API, so these are guesses at what most clients accept."""

import copy
import json
import re
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from mcpbr_action.checks.sweep.traffic import Endpoint, Heard
from mcpbr_action.checks.words import split, stem
from mcpbr_action.upstream.interface import Reply
from mcpbr_action.util.json_data import Json

Style = Literal["record", "records", "wrapped", "object", "list", "text", "created"]
"""A record with many usual fields, a list of one, or one under `data`; `{}`; `[]`; plain text; or a record
with 201 for a `POST`, and 204 for any other write."""
STYLES: tuple[Style, ...] = ("record", "records", "wrapped", "object", "list", "text", "created")

WORD = "example"
ADDRESS = "https://example.invalid/example"
MOMENT = "2024-01-15T12:00:00Z"
_PLAIN: Json = {
    "id": 7,
    "key": "EX-7",
    "number": 7,
    **dict.fromkeys(("name", "title", "description", "text", "summary"), WORD),
    "status": "completed",
    "url": ADDRESS,
    "created_at": MOMENT,
    "updated_at": MOMENT,
}
_LISTS = ("items", "results", "data", "values", "records")
USUAL_LISTS = ("labels", "tags", "entries", "nodes", "edges", "hits", "rows", "value", "choices", "content")
_LEFT_OUT = ("description", "summary")
_NOUN = re.compile(r"[a-z_]{3,30}")
_FREE_PAGES = 2
_DEEPEST = 30
_PHRASES = {
    400: "Bad Request",
    401: "Unauthorized",
    404: "Not Found",
    429: "Too Many Requests",
    500: "Internal Server Error",
}


def as_json(body: Any, status: int = 200) -> Reply:
    return Reply(status, json.dumps(body).encode())


def failure(status: int) -> Reply:
    """With `type`, the body is no mere report of failure, so a tool that only passes it on has not failed."""
    phrase = _PHRASES[status]
    body = {"type": "failure", "message": phrase, "error": {"code": status, "message": phrase}}
    wait = {"retry-after": "0"} if status == 429 else {}
    return Reply(status, json.dumps(body).encode(), {"content-type": "application/json", **wait})


REFUSAL = failure(400)
"""No client library tries again after this."""
NO_CONTENT = Reply(204, b"", {})
GRANTED = as_json(
    {"access_token": WORD, "token": WORD, "token_type": "Bearer", "expires_in": 86_400}
    | {"expires_at": "2099-01-01T00:00:00Z"}
)


def item() -> Json:
    return dict(_PLAIN)


def emptied(body: Any, depth: int = 0) -> Any:
    """As it would be if nothing was found."""
    if isinstance(body, dict) and depth < _DEEPEST:
        counts = {key: 0 for key in ("total", "count", "total_count") if key in body}
        return {key: emptied(value, depth + 1) for key, value in body.items()} | counts
    return [] if isinstance(body, list) else body


def hollow(body: Any, depth: int = 0) -> Any:
    """With null in place of each record. Whatever looks at one throws."""
    if isinstance(body, dict) and depth < _DEEPEST:
        return {key: hollow(value, depth + 1) for key, value in body.items()}
    return [None] if isinstance(body, list) else body


def sparse(body: Any, depth: int = 0) -> Any:
    """With null for the texts that people leave out."""
    if isinstance(body, dict) and depth < _DEEPEST:
        return {key: None if key in _LEFT_OUT else sparse(value, depth + 1) for key, value in body.items()}
    return [sparse(each, depth + 1) for each in body] if isinstance(body, list) else body


def refused(body: Json) -> Json:
    """As Slack and GraphQL say no. All else stays, so that only a tool that looks for this fails."""
    return body | {
        "ok": False,
        "success": False,
        "error": "not_allowed",
        "errors": [{"message": "Not allowed"}],
    }


@dataclass
class Replies:
    """For one tool: a style, and the bodies that were mended to suit it."""

    style: Style = "record"
    mended: dict[Endpoint, Any] = field(default_factory=dict)
    lists: tuple[str, ...] = ()
    """Further names under which a reply that was not mended has records."""

    def __call__(self, request: Heard, earlier: list[Heard]) -> Reply:
        if action := _aws_action(request):
            return _xml(action, self.body(request))
        if self.style == "text":
            return Reply(body=f"<p>{WORD}</p>".encode(), headers={"content-type": "text/html"})
        body = self.body(request)
        if self.style == "created" and request.method != "GET":
            return as_json(body, 201) if request.method == "POST" else NO_CONTENT
        # A tool that reads pages until one is empty has to get one.
        pages = [
            each for each in earlier if each.endpoint == request.endpoint and each.query != request.query
        ]
        return as_json(emptied(body) if len(pages) >= _FREE_PAGES else body)

    def body(self, request: Heard) -> Any:
        if request.endpoint in self.mended:
            return self.mended[request.endpoint]
        # Other arguments give another path.
        for endpoint, body in self.mended.items():
            if _is_alike(endpoint, request.endpoint):
                return body
        action = _aws_action(request)
        return _aws_result(action) if action else _fresh(self.style, request, self.lists)

    def with_body(self, request: Heard, body: Any) -> "Replies":
        return replace(self, mended=self.mended | {request.endpoint: body})

    def copy_of(self, request: Heard) -> Any:
        return copy.deepcopy(self.body(request))


def _is_alike(one: Endpoint, other: Endpoint) -> bool:
    ours, theirs = one[2].split("/"), other[2].split("/")
    if one[:2] != other[:2] or len(ours) != len(theirs):
        return False
    differing = [(a, b) for a, b in zip(ours, theirs, strict=True) if a != b]
    return not any(_NOUN.fullmatch(a) and _NOUN.fullmatch(b) for a, b in differing)


def nouns_of(request: Heard) -> list[str]:
    return [part for part in re.split(r"[/.]", request.path) if _NOUN.fullmatch(part)]


def _fresh(style: Style, request: Heard, lists: tuple[str, ...]) -> Any:
    if style in ("object", "list"):
        return {} if style == "object" else []
    if style == "records":
        return [item()]
    record = item() | {"ok": True, "success": True, "total": 1, "count": 1}
    record |= {name: [item()] for name in _LISTS}
    # `/tasks` tends to answer with `tasks`, and `/tasks/7` with `task`.
    for noun in [noun for noun in nouns_of(request) if split(noun) and stem(noun) != noun][-1:]:
        record = {noun: [item()], stem(noun): item()} | record
    record |= {name: [item()] for name in lists if name not in record}
    return record | {"data": dict(record), "result": dict(record)} if style == "wrapped" else record


def _aws_action(request: Heard) -> str:
    """These APIs answer in XML, in elements that are named after the action."""
    action = request.body.get("Action", "")
    return action if "Version" in request.body and action.isascii() and action.isalnum() else ""


def _aws_result(action: str) -> Json:
    """`CreateUser` answers with a `User`, which has a `UserName`."""
    noun = "".join(word.capitalize() for word in split(action)[1:])
    fields = dict.fromkeys((f"{noun}Name", f"{noun}Id", "Arn", "Path"), WORD) | {"CreateDate": MOMENT}
    return {noun: fields} if noun and stem(noun) == noun else {}


def _xml(action: str, body: Any) -> Reply:
    text = f"<{action}Response><{action}Result>{_elements(body)}</{action}Result></{action}Response>"
    return Reply(body=text.encode(), headers={"content-type": "text/xml"})


def _elements(value: Any) -> str:
    if isinstance(value, dict):
        return "".join(f"<{key}>{_elements(inner)}</{key}>" for key, inner in value.items())
    if isinstance(value, list):
        return "".join(f"<member>{_elements(inner)}</member>" for inner in value)
    return value if isinstance(value, str) else json.dumps(value)
