"""Requests and results as they are stored: without what would differ in the next sweep of this build."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any
from urllib.parse import quote

from mcpbr_action.checks.credentials import without_credentials
from mcpbr_action.checks.outcomes import said
from mcpbr_action.checks.sweep.markers import plain_values
from mcpbr_action.checks.sweep.noise import NOISE, in_order, marks_of, quiet
from mcpbr_action.checks.sweep.replies import ADDRESS, item
from mcpbr_action.checks.sweep.session import Attempt
from mcpbr_action.checks.sweep.traffic import Heard
from mcpbr_action.record.behaviour import Sent
from mcpbr_action.util.json_data import Json, compact_json, objects_at, scalars, text_at
from mcpbr_action.util.text import one_line

_MOST_REQUESTS = 10
_MOST_FIELDS = 100
_LONGEST = 200
_ANSWER, _SCANNED = 600, 2_000
_DEEPEST = 5
_DIGITS = re.compile(r"\d{2,}")
_SIGNS_IN = re.compile(r"authorization|token|api-?key|subscription-key")
_NO_SECRET = re.compile(r"(?:bearer|basic|token|bot|undefined|none|null)", re.IGNORECASE)
_OF_A_LIBRARY = re.compile(r"client|sdk|package|runtime|server|mcp|app")
_TYPES = {str: "string", int: "number", float: "number", bool: "boolean", dict: "object", list: "array"}
_AN_ID = re.compile(r"\d.*\d|^\d|/")


class Recorder:
    """For one call."""

    def __init__(self, attempt: Attempt, arrives: Mapping[str, Sequence[str]], version: str) -> None:
        self._attempt = attempt
        self._version = re.compile(rf"(?<![\d.]){re.escape(version)}(?!\.?\d)") if "." in version else None
        sent = dict(plain_values(attempt.exchange.params["arguments"]))
        self._names: dict[str, str] = {}
        marks = marks_of(attempt.arguments)
        for name, value in plain_values(attempt.arguments):
            # The scratch folder has another name at each start.
            if name in marks or value != sent[name]:
                forms = (str(sent[name]), quote(str(sent[name]), safe=""), marks.get(name, str(sent[name])))
                self._names |= dict.fromkeys(map(str.lower, forms), name)
        longest_first = sorted(self._names, key=len, reverse=True)
        forms_ = (
            rf"(?<![0-9a-f]){each}(?![0-9a-f])" if each.isdigit() else re.escape(each)
            for each in longest_first
        )
        self._values = re.compile("|".join(forms_) or "(?!)", re.IGNORECASE | re.ASCII)
        self._plain = {
            (place, text.lower()): name
            for name, value in sent.items()
            for text in scalars(value)
            for place in arrives.get(name, ())
        }

    def requests(self, own: list[Heard], again: list[Heard]) -> list[Sent]:
        """`again` are those of the same call, made once more."""
        first, second = ([self._sent(request) for request in each] for each in (own, again))
        if len(first) == len(second):
            # Requests that are made at once arrive in any order.
            unmatched = iter([each for each in second if each not in first])
            first = [each if each in second else _agreed(each, next(unmatched, each)) for each in first]
        distinct = {compact_json(each.model_dump()): each for each in first}
        return [distinct[key] for key in sorted(distinct, key=lambda key: _order(distinct[key], key))][
            :_MOST_REQUESTS
        ]

    def said(self) -> str:
        exchange = self._attempt.exchange
        if self._attempt.ending == "hang":
            return "gave no answer"
        return self._text(without_credentials((said(exchange) or exchange.reply)[: 10 * _LONGEST]))

    def answer(self, again: Attempt) -> str:
        """`again` is the same call, made once more. A number of two digits or more may be an age."""
        words, others = self._words(self._attempt), self._words(again)
        return " ".join(word if word in others else NOISE for word in words)

    def _words(self, attempt: Attempt) -> list[str]:
        text = said(attempt.exchange)
        with suppress(ValueError, RecursionError):  # However it was indented, JSON has the same words.
            text = json.dumps(json.loads(text), ensure_ascii=False)
        return _DIGITS.sub(NOISE, self._text(without_credentials(text[:_SCANNED]), most=_ANSWER)).split()

    def shape(self) -> dict[str, list[str]]:
        result = self._attempt.exchange.result
        data = result.get("structuredContent")
        blocks = objects_at(result, "content")
        if data is None and blocks:
            with suppress(ValueError, RecursionError):
                data = json.loads(text_at(blocks[0], "text"))
        if not isinstance(data, dict | list):
            return (
                {"result": sorted({one_line(text_at(block, "type"), 20) for block in blocks})}
                if blocks
                else {}
            )
        found: dict[str, set[str]] = {}
        for path, kind in islice(self._fields(data, "result", _given(self._attempt), 0), 20 * _MOST_FIELDS):
            found.setdefault(path, set()).add(kind)
        return {path: sorted(found[path]) for path in sorted(found)[:_MOST_FIELDS]}

    def _fields(self, value: Any, path: str, given: list[Json], depth: int) -> Iterator[tuple[str, str]]:
        yield path, _TYPES.get(type(value), "null")
        # What is only passed on has the stand-in's shape, and not the tool's.
        if isinstance(value, dict) and depth < _DEEPEST and value not in given:
            for key, inner in value.items():
                name = NOISE if _AN_ID.search(name := self._text(key)) else name
                yield from self._fields(inner, f"{path}.{name}", given, depth + 1)
        elif isinstance(value, list) and depth < _DEEPEST:
            for inner in value[:20]:
                yield from self._fields(inner, f"{path}[]", given, depth + 1)

    def _sent(self, request: Heard) -> Sent:
        return Sent(
            host=self._text(request.host),
            method=request.method,
            path="/".join(self._text(part, "path") for part in request.path.split("/")),
            query=self._by_field(request.query, "query"),
            body=self._by_field(request.body, "body"),
            # A host that the stand-in itself has named stands for the API's own.
            credential=request.credential and not ADDRESS.startswith(f"https://{request.host}/"),
            headers=dict(self._headers(request)),
            types=dict(sorted(islice(_types(request.data), _MOST_FIELDS))),
        )

    def _headers(self, request: Heard) -> Iterator[tuple[str, str]]:
        for name, text in sorted(request.headers.items()):
            if _SIGNS_IN.search(name):
                yield name, " ".join(word if _NO_SECRET.fullmatch(word) else NOISE for word in text.split())
            elif name == "content-type" and request.body:
                yield name, self._text(text.partition(";")[0])
            elif _names_a_version(name, text):
                yield name, one_line(self._named(text), _LONGEST)  # It may be a date, and no noise.

    def _by_field(self, fields: dict[str, str], part: str) -> dict[str, str]:
        found = {self._text(name): self._text(value, f"{part} {name}") for name, value in fields.items()}
        return {name: found[name] for name in sorted(found)[:_MOST_FIELDS]}

    def _text(self, text: str, place: str = "", most: int = _LONGEST) -> str:
        if name := self._plain.get((place, text.lower())):
            return f"{{{name}}}"
        return one_line(quiet(in_order(self._named(text))), most)

    def _named(self, text: str) -> str:
        text = self._values.sub(lambda found: f"{{{self._names[found[0].lower()]}}}", text)
        return self._version.sub(NOISE, text) if self._version else text


def _names_a_version(header: str, text: str) -> bool:
    """Each HTTP library has its own `Accept`, so only a vendor's media type counts."""
    if header == "accept":
        return "/vnd." in text
    return header.endswith("version") and not _OF_A_LIBRARY.search(header)


def _types(value: Any, name: str = "", depth: int = 0) -> Iterator[tuple[str, str]]:
    """Named as the body's fields are. Those names do not tell 5 from "5", or one item from a list of it."""
    if isinstance(value, dict) and depth < _DEEPEST:
        for key, inner in value.items():
            if not _AN_ID.search(key):
                yield from _types(inner, f"{name}.{key}" if name else key, depth + 1)
    elif name and isinstance(value, list | int | float):
        yield name, _TYPES[type(value)]


def _order(sent: Sent, key: str) -> tuple[bool, str]:
    return sent.method != "GET", key


def _agreed(one: Sent, other: Sent) -> Sent:
    """With noise wherever they differ."""
    ours, theirs = one.path.split("/"), other.path.split("/")
    if (one.method, one.host, len(ours)) != (other.method, other.host, len(theirs)):
        return one

    def fields(these: dict[str, str], those: dict[str, str]) -> dict[str, str]:
        return {name: text if those[name] == text else NOISE for name, text in these.items() if name in those}

    path = "/".join(part if part == twin else NOISE for part, twin in zip(ours, theirs, strict=True))
    update = {"path": path, "query": fields(one.query, other.query), "body": fields(one.body, other.body)}
    return one.model_copy(update=update)


def _given(attempt: Attempt) -> list[Json]:
    """The stand-in's own records in its replies. What was made to the tool's wishes has the tool's shape."""
    found: list[Json] = []
    usual = item().keys()

    def note(each: Json) -> Json:
        if each.keys() >= usual:
            found.append(each)
        return each

    for body in {reply.body for reply in attempt.replies}:
        with suppress(ValueError):
            json.loads(body, object_hook=note)
    return found
