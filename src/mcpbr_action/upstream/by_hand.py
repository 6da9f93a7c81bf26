"""Replies that a pack gives by hand."""

import json
import re
from collections.abc import Callable, Sequence
from typing import Annotated, Self
from urllib.parse import parse_qsl, unquote

from pydantic import AfterValidator, Field, JsonValue, model_validator

from mcpbr_action.upstream.bodies import body_text
from mcpbr_action.upstream.interface import Reply, Request, is_a_header
from mcpbr_action.util.validation import KeyPath, Strict, Text

_REQUEST = re.compile(
    r"(?:(?P<method>[A-Za-z]+)\s+)?(?:https?://)?(?P<host>[^/\s?]*)(?P<path>/[^\s?]*)?(?:\?(?P<query>.*))?"
)
_ANY = re.compile(r"\*+|\{\w+\}")


def names_requests(text: str) -> str:
    found = _REQUEST.fullmatch(text := text.strip())
    if not found or not re.fullmatch(r"|localhost|.*[.:*].*", found["host"]):
        raise ValueError("write it like `GET /v1/pages/*` or `POST api.example.com/v1/search`.")
    return text


def is_named(pattern: str, method: str, host: str, target: str) -> bool:
    """Whether a request is one of those that a pack means by `pattern`."""
    if not (wanted := _REQUEST.fullmatch(pattern)):
        return False
    path, _, query = target.partition("?")
    given = parse_qsl(query, keep_blank_values=True)
    return (
        (wanted["method"] or method).upper() == method
        and _fits(wanted["host"].lower() or "*", host)
        and _fits(unquote(wanted["path"] or "*").rstrip("/"), unquote(path).rstrip("/"))
        and all(
            any(name == other and _fits(part, value) for other, value in given)
            for name, part in parse_qsl(wanted["query"] or "", keep_blank_values=True)
        )
    )


class HandReply(Strict):
    """An answer to some of the server's requests."""

    request: Annotated[Text, AfterValidator(names_requests)]
    """Such as `GET /v1/pages/*`, or with a host and a query. `*` matches any characters."""
    containing: Text | None = None
    """Only requests whose body holds this text."""
    status: Annotated[int, Field(ge=200, le=599)] = 200
    headers: dict[str, str | int] = {}
    body: JsonValue = None
    """Text is sent as it is, and anything else as JSON."""
    times: Annotated[int, Field(gt=0)] | None = None
    """How many requests it answers in a trial. By default, all."""

    @model_validator(mode="after")
    def _can_be_sent(self) -> Self:
        for name, value in self.headers.items():
            if not is_a_header(name, str(value)):
                raise ValueError(f"`{name}` cannot be sent as a header.")
        return self

    def answers(self, request: Request) -> bool:
        return is_named(self.request, request.method, request.host, request.target) and (
            not self.containing or self.containing in body_text(request)
        )

    def reply(self) -> Reply:
        text = self.body if isinstance(self.body, str) else json.dumps({} if self.body is None else self.body)
        is_json = not isinstance(self.body, str) or text.lstrip().startswith(("{", "["))
        headers = {"content-type": "application/json" if is_json else "text/plain; charset=utf-8"}
        headers |= {name.lower(): str(value) for name, value in self.headers.items()}
        return Reply(self.status, text.encode(errors="replace"), headers)


def is_in_a_body(path: KeyPath) -> bool:
    """Of a pack's reply, or of one in an entry of the pack."""
    return any(list(path[at : at + 3 : 2]) == ["replies", "body"] for at in (0, 2))


def first_to_answer(
    replies: Sequence[HandReply],
    request: Request,
    used: Sequence[int | None],
    is_open: Callable[[int], bool] = lambda index: True,
) -> int | None:
    """The index of one that fits and is not used up. `used` has that of each earlier answer."""
    fitting = (index for index, each in enumerate(replies) if is_open(index) and each.answers(request))
    return next((index for index in fitting if used.count(index) != replies[index].times), None)


def _fits(pattern: str, text: str) -> bool:
    """Piece by piece, since a pattern with many stars could take a regular expression for ever."""
    first, *rest = _ANY.split(pattern)
    if not (rest and text.startswith(first)):
        return text == pattern
    at = len(first)
    for piece in rest[:-1]:
        if (at := text.find(piece, at)) < 0:
            return False
        at += len(piece)
    return text[at:].endswith(rest[-1])
