"""Where each argument arrives, and whether it is encoded on the way."""

import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import unquote

from mcpbr_action.checks.outcomes import said
from mcpbr_action.checks.sweep.causes import Causes, places
from mcpbr_action.checks.sweep.markers import WORD_MARK, plain_values, replaced
from mcpbr_action.checks.sweep.noise import NOISE, holds, marks_of, quiet
from mcpbr_action.checks.sweep.promises import Promises
from mcpbr_action.checks.sweep.replies import WORD
from mcpbr_action.checks.sweep.search import Found, Search
from mcpbr_action.checks.sweep.session import Attempt, Session
from mcpbr_action.checks.sweep.traffic import Heard
from mcpbr_action.checks.words import PAGE_SIZE, split
from mcpbr_action.util.json_data import Json, compact_json, is_number

AWKWARD = "/x?y&z=1#end"
_MOST_CALLS = 40
_MOST_AWKWARD = 8
_NEGOTIATING = ("accept", "accept-language", "content-type", "prefer", "range")
_OF_THE_CONNECTION = ("host", "content-length", "cookie", "connection", "transfer-encoding")
_A_PATH = re.compile(r"path|file|dir|folder|branch|ref|endpoint|key|prefix|slug|repo", re.IGNORECASE)


class Tracer:
    def __init__(
        self, session: Session, search: Search, causes: Causes, least: Found, fullest: Found
    ) -> None:
        self.unencoded: dict[str, Attempt] = {}
        """By argument, a call in which a `?`, `#` or `&` of its value became part of the address."""
        self._session = session
        self._search = search
        self._causes = causes
        self._least = least
        self._fullest = fullest
        self._usual = causes.own(fullest.attempt)
        self._noisy: set[str] = set()
        self._left = _MOST_CALLS

    async def arrivals(self, again: Attempt) -> dict[str, list[str]]:
        """`again` repeats the fullest call. An argument of which nothing can be said is left out."""
        if repeated := self._causes.own(again):
            self._noisy = set(_differing(self._usual, repeated))
        arguments, marks = self._fullest.arguments, marks_of(self._fullest.arguments)
        found = {}
        for name, value in plain_values(arguments):
            where: list[str] | None = _holding(self._usual, marks.get(name)) or self._named(name, value)
            where = where or await self._varied(name, value)
            if where == []:
                where = await self._alone(name)
            if where or (where == [] and self._is_surely_unused(value)):
                found[name] = where
        for name in self._search.markers.optional:
            if name not in arguments and (where := await self._alone(name)):
                found[name] = where
        return found

    async def local_effects(self, arrives: dict[str, list[str]], again: Attempt) -> dict[str, bool]:
        """The arguments that a reading tool does not send, but applies to the reply."""
        usual, arguments = quiet(said(self._fullest.attempt.exchange)), self._fullest.arguments
        if usual != quiet(said(again.exchange)) or any(request.method != "GET" for request in self._usual):
            return {}
        found = {}
        for name in self._search.markers.optional:
            if arrives.get(name) == []:
                without = await self._send({key: value for key, value in arguments.items() if key != name})
                # More or less of the reply comes through. To repeat a value is not to use it.
                if without.worked and said(without.exchange).count(WORD) != usual.count(WORD):
                    found[name] = True
        return found

    async def with_nothing(self, arrives: dict[str, list[str]]) -> Promises:
        """`if (done)` drops `false`. That matters in an update, and where the default is something else."""
        markers, arguments = self._search.markers, self._fullest.arguments
        updates = any(request.method in ("PATCH", "PUT") for request in self._usual)
        sent = {pair for request in self._usual for pair in places(request)}
        found = Promises()
        for name, value in plain_values(arguments):
            nothing, text = markers.nothing(name, value), compact_json(value)
            as_given = {place for place in arrives.get(name, ()) if (place, text) in sent}
            # To send no page size for 0 is to ask for the usual one.
            matters = updates or (markers.default(name) and not PAGE_SIZE.fullmatch(name) and name != "page")
            if nothing is None or not (as_given and matters) or len(found.held) == _MOST_AWKWARD:
                continue
            attempt = await self._send(replaced(arguments, {name: nothing}))
            if attempt.worked and len(requests := self._causes.own(attempt)) == len(self._usual):
                kept = any(place in as_given for request in requests for place, _ in places(request))
                promise = f"it sends `{name}` when that is {compact_json(nothing)}"
                found.note(promise, kept, [attempt.exchange])
        return found

    async def encodings(self, arrives: dict[str, list[str]]) -> dict[str, bool]:
        texts = {
            name: value
            for name, value in plain_values(self._fullest.arguments)
            if isinstance(value, str)
            and WORD_MARK.fullmatch(value)
            and any(place.startswith(("path", "query")) for place in arrives.get(name, ()))
        }
        if not texts:
            return {}
        found = await self._awkwardly(texts)
        if len(texts) > 1 and not (found.keys() == texts.keys() and all(found.values())):
            found = {}
            for name in list(texts)[:_MOST_AWKWARD]:
                found |= await self._awkwardly({name: texts[name]})
        return found

    async def _awkwardly(self, texts: dict[str, str]) -> dict[str, bool]:
        changes = {name: value + AWKWARD for name, value in texts.items()}
        attempt = await self._send(replaced(self._fullest.arguments, changes))
        found = {}
        for name, mark in texts.items():
            fates = {fate for request in attempt.requests for fate in _fates(request, mark)}
            # The slashes of a file's path are often meant to stay.
            harmless = {"whole", "slash"} if _A_PATH.search(name) else {"whole"}
            if fates - {"changed"}:
                found[name] = fates - {"changed"} <= harmless
            if "cut" in fates and len(texts) == 1:
                self.unencoded[name] = attempt
        return found

    def _is_surely_unused(self, value: Any) -> bool:
        """A tool that failed may not have got as far, and a number of days may have become a date."""
        dated = any(quiet(text) != text for request in self._usual for _, text in places(request))
        marked = isinstance(value, bool) or bool(marks_of({"": value}))
        return self._fullest.attempt.worked and (marked or not (dated or self._noisy))

    def _named(self, name: str, value: Any) -> list[str]:
        """A small number is no mark, but it is no chance either under the argument's own name."""
        words = split(name.rpartition(".")[2])
        return _distinct(
            place
            for request in self._usual
            for place, text in places(request)
            if is_number(value) and value > 1 and text == str(value) and split(place)[-len(words) :] == words
        )

    async def _varied(self, name: str, value: Any) -> list[str] | None:
        found = None
        for other in self._search.markers.others(name, value):
            requests = await self._try(replaced(self._fullest.arguments, {name: other}))
            if requests and (found := self._changes(self._usual, requests)):
                break
        return found

    async def _alone(self, name: str) -> list[str] | None:
        """Another optional argument may have overruled it."""
        top = name if name in self._search.markers.properties else name.partition(".")[0]
        required = {
            key: each for key, each in self._least.arguments.items() if key in self._search.markers.required
        }
        if top not in self._search.markers.optional:
            return []
        arguments = required | {top: self._fullest.arguments.get(top, self._search.values(top)[0])}
        if arguments == self._fullest.arguments:
            return []
        if not (requests := await self._try(arguments)):
            return [] if self._left > 0 else None
        comparable = required == self._least.arguments and name == top
        return _holding(requests, marks_of(arguments).get(name)) or (
            self._changes(self._causes.own(self._least.attempt), requests) if comparable else []
        )

    def _changes(self, one: list[Heard], other: list[Heard]) -> list[str]:
        return [place for place in _differing(one, other) if place not in self._noisy]

    async def _try(self, arguments: Json) -> list[Heard]:
        self._left -= 1
        if self._left < 0:
            return []
        attempt = await self._send(arguments)
        if attempt.ending in ("crash", "hang"):
            self._left = 0
        return self._causes.own(attempt)

    async def _send(self, arguments: Json) -> Attempt:
        attempt = await self._session.call(self._search.name, arguments, self._fullest.replies)
        if attempt.ending == "crash":
            self._search.tried.append(attempt)
        return attempt


def _distinct(names: Iterable[str]) -> list[str]:
    return sorted(set(names))


def _holding(requests: list[Heard], mark: str | None) -> list[str]:
    return _distinct(
        quiet(place)
        for request in requests
        for place, text in (*places(request), *_headers(request))
        if mark and holds(f"{place} {text}", mark)
    )


def _headers(request: Heard) -> Iterable[tuple[str, str]]:
    return (
        (f"header {name}", text) for name, text in request.headers.items() if name not in _OF_THE_CONNECTION
    )


def _differing(one: list[Heard], other: list[Heard]) -> list[str]:
    def values(requests: list[Heard]) -> set[tuple[str, str]]:
        found = {("method", request.method) for request in requests}
        for request in requests:
            found |= {(quiet(place), quiet(text)) for place, text in places(request)}
            # Most headers sign or trace a request, so only some values count.
            for place, text in _headers(request):
                counts = place.removeprefix("header ") in _NEGOTIATING or text.isalpha()
                found.add((place, text.partition("boundary")[0] if counts else NOISE))
        return found

    return _distinct(place for place, _ in values(one) ^ values(other))


def _fates(request: Heard, mark: str) -> Iterable[str]:
    """What became of `mark` and the awkward text after it."""
    if mark in request.path:
        rest = request.path.partition(mark)[2]
        if unquote(rest).startswith(AWKWARD):
            yield "slash" if rest.startswith("/") else "whole"
        elif unquote(unquote(rest)).startswith(AWKWARD):
            yield "twice"
        else:
            yield "cut" if rest == "/x" else "changed"
    for value in request.query.values():
        if mark in value:
            rest = value.partition(mark)[2]
            if rest.startswith(AWKWARD):
                yield "whole"
            elif unquote(rest).startswith(AWKWARD):
                yield "twice"
            else:
                yield "cut" if rest in ("/x?y", AWKWARD.partition("#")[0]) else "changed"
