"""Calls that differ in one way from the usual: another choice, a bound, a longer list, an awkward text."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from mcpbr_action.checks.error_wording import RAW_EXCEPTION, lacks_choice
from mcpbr_action.checks.outcomes import said, shows_broken_code
from mcpbr_action.checks.sweep.causes import places
from mcpbr_action.checks.sweep.markers import plain_values, replaced
from mcpbr_action.checks.sweep.noise import NOISE, holds, marks_of
from mcpbr_action.checks.sweep.promises import Promises
from mcpbr_action.checks.sweep.recording import Recorder
from mcpbr_action.checks.sweep.search import Found, Search
from mcpbr_action.checks.sweep.session import Attempt, Session
from mcpbr_action.checks.sweep.texts import prose, text_trials
from mcpbr_action.checks.sweep.traffic import Heard
from mcpbr_action.checks.tool_effects import name_words
from mcpbr_action.checks.words import word_set
from mcpbr_action.record.behaviour import Sent, ToolBehaviour, Variation
from mcpbr_action.util.json_data import Json, is_number
from mcpbr_action.util.text import one_line

_VALID_JSON = "its JSON stays valid whatever its texts"
_NO_DATA = re.compile(r"\[object Promise\]|<(?:coroutine|generator) object|<[\w.]+ object at 0x|<Response \[")
_UPDATES = word_set("update edit modify patch")
_NOTHING = ("", "null", "[]", "{}")
_MOST_CHOICES = 10
_LARGEST = 10_000
_SLOW_SECONDS = 1


class Variations:
    """For a tool whose `fullest` call works and sends requests."""

    def __init__(
        self, session: Session, search: Search, fullest: Found, behaviour: ToolBehaviour, version: str
    ) -> None:
        self._session, self._search, self._fullest = session, search, fullest
        self._behaviour, self._version = behaviour, version
        self._usual = search.causes.own(fullest.attempt)
        self._values = dict(plain_values(fullest.arguments))
        self._going = fullest.attempt.exchange.seconds < session.patience(_SLOW_SECONDS)
        self._promises = Promises()

    async def run(self, least: Found) -> Promises:
        """Also fills in the behaviour's `variations`."""
        self._judge_the_usual()
        if least is not self._fullest:
            self._keep("with the fewest arguments", least.attempt)
            self._judge_what_is_left_out(least.attempt)
        for name, value in islice(self._other_choices(), _MOST_CHOICES):
            await self._choose(name, value)
        await self._try_bounds()
        await self._lengthen_lists()
        await self._send_texts()
        if self._updates:
            empty = dict.fromkeys(prose(self._values, self._behaviour.arrives, self._search.markers), "")
            await self._vary("with empty texts", replaced(self._fullest.arguments, empty))
        await self._call_again(least)
        return self._promises

    @property
    def _updates(self) -> bool:
        named = _UPDATES.intersection(name_words(f"{self._search.name} {self._behaviour.operation}"))
        return bool(named) or any(request.method == "PATCH" for request in self._usual)

    def _judge_the_usual(self) -> None:
        writes = [request for request in self._usual if request.method != "GET"]
        if writes and not self._search.reads:
            once = all(sum(map(each.repeats, writes)) == 1 for each in writes)
            self._promises.note("it sends each write once", once)
        if with_json := [request for request in writes if isinstance(request.data, dict | list)]:
            labelled = all("json" in request.headers.get("content-type", "") for request in with_json)
            self._promises.note("it labels a JSON body as JSON", labelled)
            self._promises.note(_VALID_JSON, True)
        exchange = self._fullest.attempt.exchange
        # A mended reply may have an object where the real one has a text.
        blind = "[object Object]" in said(exchange)
        if not (blind and self._fullest.replies.mended):
            shows_data = not (blind or _NO_DATA.search(said(exchange)))
            # So may any made-up one, which makes that no proof on a first run.
            proof = [] if blind else [exchange]
            self._promises.note("its result shows data, and no object's name in its place", shows_data, proof)

    def _judge_what_is_left_out(self, least: Attempt) -> None:
        """A tool that reads before it writes may rightly send back what it has read."""
        requests = self._search.causes.own(least)
        if not (self._updates and least.worked and len(requests) == len(self._usual) == 1):
            return
        sent, usual = dict(places(requests[0])), dict(places(self._usual[0]))
        for name, where in self._behaviour.arrives.items():
            fields = [place for place in where if place.startswith("body ") and place in usual]
            if len(fields) == 1 and name.partition(".")[0] not in least.arguments:
                wipes = requests[0].method == "PATCH" and sent.get(fields[0]) in _NOTHING
                promise = f"it leaves `{name}` alone when that is not given"
                self._promises.note(promise, fields[0] not in sent, [least.exchange] * wipes)

    def _other_choices(self) -> Iterator[tuple[str, Any]]:
        for name, value in self._values.items():
            yield from ((name, each) for each in self._search.markers.choices(name) if each != value)

    async def _choose(self, name: str, value: Any) -> None:
        label = one_line(f"with `{name}={value}`", 120)
        attempt = await self._vary(label, replaced(self._fullest.arguments, {name: value}))
        if attempt and not attempt.worked and lacks_choice(said(attempt.exchange), name, value):
            self._behaviour.variations[label].threw = True

    async def _try_bounds(self) -> None:
        largest = self._bounds("maximum")
        for label, numbers in {
            "with its smallest numbers": self._bounds("minimum"),
            "with its largest numbers": largest,
            "with numbers that are too large": {name: bound + 1 for name, bound in largest.items()},
        }.items():
            await self._vary(label, replaced(self._fullest.arguments, numbers))

    def _bounds(self, key: str) -> dict[str, float]:
        numbers = [name for name, value in self._values.items() if is_number(value)]
        bounds = {name: self._search.markers.bound(name, key) for name in numbers}
        return {name: bound for name, bound in bounds.items() if bound is not None and abs(bound) <= _LARGEST}

    async def _lengthen_lists(self) -> None:
        longer = {
            name: [*value, item]
            for name, value in self._fullest.arguments.items()
            if isinstance(value, list) and len(value) == 1
            if (item := self._search.markers.second_item(name)) not in (None, value[0])
        }
        attempt = await self._vary("with two items in each list", self._fullest.arguments | longer)
        if not (attempt and attempt.worked):
            return
        sent = _all_text(attempt.requests)
        for name, items in longer.items():
            first, second = (marks_of({name: item}) for item in items)
            pairs = [(mark, second[key]) for key, mark in first.items() if key in second]
            if arrive := [pair for pair in pairs if any(holds(sent, mark) for mark in pair)]:
                held = all(holds(sent, mark) for pair in arrive for mark in pair)
                self._promises.note(f"it sends every item of `{name}`", held, [attempt.exchange])

    async def _send_texts(self) -> None:
        for trial in text_trials(self._values, self._behaviour.arrives, self._search.markers):
            attempt = await self._vary(trial.label, replaced(self._fullest.arguments, trial.texts))
            if attempt and attempt.worked:
                # A text that was changed may have moved the request to a path that is not known.
                requests = self._search.causes.own(attempt) or attempt.requests
                for promise, held in trial.judged(self._values, _all_text(requests)):
                    self._promises.note(promise, held)
                has_a_body = any(each.data for each in self._usual) and any(each.body for each in requests)
                if has_a_body and not any(each.data for each in requests):
                    self._promises.note(_VALID_JSON, False, [attempt.exchange])

    async def _call_again(self, least: Found) -> None:
        """With the fewest arguments, after all the others."""
        first = {place for request in least.attempt.requests for place, _ in places(request)}
        others = {place for where in self._behaviour.arrives.values() for place in where} - first
        if not (self._going and others and least.attempt.worked and self._search.reads):
            return
        attempt = await self._session.call(self._search.name, least.arguments, least.replies)
        if sent := {place for request in self._search.causes.own(attempt) for place, _ in places(request)}:
            self._promises.note(
                "it sends no argument of an earlier call", not sent & others, [attempt.exchange]
            )

    async def _vary(self, label: str, arguments: Json) -> Attempt | None:
        if not self._going or arguments == self._fullest.arguments:
            return None
        attempt = await self._session.call(self._search.name, arguments, self._fullest.replies)
        self._going = attempt.ending in ("success", "error")
        if attempt.ending == "crash":
            self._search.tried.append(attempt)
        self._keep(label, attempt)
        return attempt

    def _keep(self, label: str, attempt: Attempt) -> None:
        recorder = Recorder(attempt, self._behaviour.arrives, self._version)
        requests = recorder.requests(self._search.causes.own(attempt), [])
        text, failed = said(attempt.exchange), attempt.ending != "success"
        # Another choice may lead to a request whose reply was never mended.
        raw = RAW_EXCEPTION.search(text) and not requests
        self._behaviour.variations[label] = Variation(
            ending=attempt.ending,
            said=recorder.said() if failed else "",
            threw=attempt.ending == "error" and bool(raw or shows_broken_code(attempt.exchange)),
            requests=[_apart_from(self._behaviour.requests, sent) for sent in requests],
        )


def _all_text(requests: list[Heard]) -> str:
    return " ".join(text for request in requests for _, text in places(request))


def _apart_from(usual: list[Sent], sent: Sent) -> Sent:
    """What was noise in the usual call is noise here."""
    alike = [each for each in usual if (each.method, each.host) == (sent.method, sent.host)]
    other = max(alike, key=lambda each: each.path == sent.path, default=Sent(host="", method="", path=""))

    def own(these: dict[str, str], those: dict[str, str]) -> dict[str, str]:
        return {name: text for name, text in these.items() if those.get(name) not in (text, NOISE)}

    parts, twins = sent.path.split("/"), other.path.split("/")
    if len(parts) == len(twins):
        parts = [NOISE if twin == NOISE else part for part, twin in zip(parts, twins, strict=True)]
    return Sent(
        host=sent.host,
        method=sent.method,
        path="/".join(parts),
        query=own(sent.query, other.query),
        body=own(sent.body, other.body),
    )
