"""Gives a tool that works the replies that it works less well on."""

import re
from collections import Counter
from dataclasses import replace
from typing import Any

from mcpbr_action.checks.error_wording import RAW_EXCEPTION
from mcpbr_action.checks.outcomes import said, seems_failed
from mcpbr_action.checks.sweep.causes import Causes, route
from mcpbr_action.checks.sweep.noise import quiet
from mcpbr_action.checks.sweep.promises import Promises
from mcpbr_action.checks.sweep.replies import (
    NO_CONTENT,
    REFUSAL,
    as_json,
    emptied,
    failure,
    refused,
    sparse,
)
from mcpbr_action.checks.sweep.search import Found
from mcpbr_action.checks.sweep.session import Attempt, Respond, Session
from mcpbr_action.checks.sweep.traffic import Heard
from mcpbr_action.record.behaviour import FAILING, Upset
from mcpbr_action.upstream.interface import Reply

_PASSING: tuple[Upset, ...] = ("500", "429")
_NO_JSON = r"Unexpected end of JSON|Expecting value|JSONDecodeError|invalid json|\bEOF\b"
_NO_ITEM = r"division by zero|empty (?:sequence|array)|iterable argument is empty"
_THROWS: dict[Upset, re.Pattern[str]] = {
    "204": re.compile(_NO_JSON, re.IGNORECASE),
    "empty": re.compile(f"{RAW_EXCEPTION.pattern}|{_NO_ITEM}"),
    "sparse": re.compile(rf"{RAW_EXCEPTION.pattern}|(?:^|: )'\w+'$"),
}
_SECONDS = 5
_WATCHED_SECONDS = 3
_RETRYING_TOOLS = 3


def sendings(attempt: Attempt) -> int:
    """How often it sent the request that it sent most often."""
    return max((sum(map(each.repeats, attempt.requests)) for each in attempt.requests), default=0)


class Upsetter:
    """Retries come after pauses. So a retry is refused, and after a few tools the status is left out."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._retrying: Counter[Upset] = Counter()
        self._retried: dict[Upset, tuple[str, Found]] = {}

    async def upset(
        self, tool: str, found: Found, causes: Causes, *, reads: bool, only: Upset | None = None
    ) -> dict[Upset, Attempt]:
        """Only the calls in which the tool met the reply."""
        own = causes.own(found.attempt)
        usually = sendings(found.attempt)
        # What a tool that writes has read beforehand is answered, so that it comes as far as the write.
        only_writes = not reads and any(request.method != "GET" for request in own)
        trials = _unusual(found, own[-1]) | {
            status: _failing(found, int(status), only_writes=only_writes) for status in FAILING
        }
        made = {}
        for name, respond in trials.items():
            if self._retrying[name] >= _RETRYING_TOOLS or only not in (None, name):
                continue
            seconds = min(
                self._session.seconds, self._session.patience(_SECONDS) + found.attempt.exchange.seconds
            )
            attempt = await self._session.call(tool, found.arguments, respond, seconds=seconds)
            met = [
                reply
                for each, reply in zip(attempt.requests, attempt.replies, strict=True)
                if each in causes.own(attempt)
            ]
            if attempt.ending in ("hang", "crash"):
                self._retrying[name] += _RETRYING_TOOLS if attempt.ending == "hang" else 1
            elif sendings(attempt) > usually + (name not in _PASSING):
                self._retrying[name] += 1
                self._retried.setdefault(name, (tool, found))
            if met and (name not in FAILING or any(reply.status == int(name) for reply in met)):
                made[name] = attempt
        return made

    async def watch_retries(self) -> tuple[str, Upset, Attempt] | None:
        """Let one tool that retries do so for a while. The server may be of no more use afterwards."""
        for status in _PASSING:
            if status in self._retried:
                tool, found = self._retried[status]
                seconds, reply = self._session.patience(_WATCHED_SECONDS), failure(int(status))
                attempt = await self._session.call(
                    tool,
                    found.arguments,
                    _always(reply),
                    seconds=seconds,
                    indulgent=True,
                )
                return tool, status, attempt
        return None


def _always(reply: Reply) -> Respond:
    return lambda request, earlier: reply


def _unusual(found: Found, last: Heard) -> dict[Upset, Respond]:
    def finally_with(reply: Reply) -> Respond:
        return lambda request, earlier: (
            reply if route(request) == route(last) else found.replies(request, earlier)
        )

    trials: dict[Upset, Respond] = {} if last.method == "GET" else {"204": finally_with(NO_CONTENT)}
    body = found.replies.body(last)
    if found.replies(last, []) == as_json(body):
        trials |= {"201": finally_with(as_json(body, 201))} if last.method == "POST" else {}
        bodies: dict[Upset, Any] = {
            "empty": emptied(body),
            "sparse": sparse(replace(found.replies, mended={}).body(last)),
            "refusal": refused(body) if isinstance(body, dict) else body,
        }
        trials |= {name: finally_with(as_json(each)) for name, each in bodies.items() if each != body}
    return trials


def thrown(made: dict[Upset, Attempt]) -> list[Upset]:
    """The replies that are no failures, and on which the tool failed with a raw exception."""
    return [
        name
        for name, attempt in made.items()
        if name in _THROWS and seems_failed(attempt.exchange) and _THROWS[name].search(said(attempt.exchange))
    ]


def promises_of_errors(made: dict[Upset, Attempt], usual: Attempt) -> Promises:
    """An agent that reads the same for a 401, a 404 and a 500 cannot tell what to do next."""
    promises, errors = Promises(), [made[name] for name in FAILING if name in made]
    if len(errors) > 2 and all(each.ending == "error" for each in errors):
        texts = {
            quiet(said(each.exchange)) + str(each.exchange.result.get("structuredContent")) for each in errors
        }
        promises.note("its errors hold no credential", not any(each.exchange.held_secret for each in errors))
        promises.note("its errors tell the API's failures apart", len(texts) > 1)
    elif failures := [made[name] for name in ("401", "500") if name in made]:
        # Some servers put every error in an ordinary result.
        fine = {quiet(said(each.exchange)) for each in (usual, made.get("empty", usual))}
        shown = any(each.ending != "success" or quiet(said(each.exchange)) not in fine for each in failures)
        promises.note("its result differs when the API fails", shown)
    return promises


def _failing(found: Found, status: int, *, only_writes: bool) -> Respond:
    # One more try after a 401 is what follows the renewal of a token.
    tries = 2 if status == 401 else 1

    def respond(request: Heard, earlier: list[Heard]) -> Reply:
        if only_writes and request.method == "GET":
            return found.replies(request, earlier)
        return failure(status) if sum(map(request.repeats, earlier)) < tries else REFUSAL

    return respond
