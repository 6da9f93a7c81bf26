"""What a tool that reads makes of a fuller reply: two records, letters beyond ASCII, and a next page."""

import json
from typing import Any

from mcpbr_action.checks.outcomes import said
from mcpbr_action.checks.sweep.causes import places, route
from mcpbr_action.checks.sweep.noise import LETTERS, holds_letters
from mcpbr_action.checks.sweep.promises import EVERY_RECORD, PAGE_TOKEN, Promises
from mcpbr_action.checks.sweep.replies import WORD, as_json, emptied
from mcpbr_action.checks.sweep.search import Found, Search
from mcpbr_action.checks.sweep.session import Session
from mcpbr_action.checks.sweep.traffic import Heard
from mcpbr_action.upstream.interface import Reply
from mcpbr_action.util.json_data import Json, compact_json
from mcpbr_action.util.text import map_text

_FIRST, _SECOND, _TOKEN = "firstrecord", "secondrecord", "nextpage7"
_TOKENS = (
    "next_cursor",
    "nextCursor",
    "cursor",
    "nextPageToken",
    "next_page_token",
    "next_token",
    "nextToken",
)
_MORE: Json = dict.fromkeys(_TOKENS, _TOKEN) | {
    "has_more": True,
    "hasMore": True,
    "response_metadata": {"next_cursor": _TOKEN},
    "pageInfo": {"hasNextPage": True, "endCursor": _TOKEN},
}
_IDENTIFYING = ("id", "key", "number", "url")
_PICKED = 3
_DEEPEST = 30


async def try_fuller_reply(session: Session, search: Search, found: Found) -> Promises:
    """`found` has worked, and its result holds something of the reply."""
    promises, last = Promises(), search.causes.own(found.attempt)[-1]
    body = found.replies.body(last)
    if found.replies(last, []) != as_json(body):
        return promises
    fuller = _doubled(body)
    address = f"https://{last.host}{last.path}?cursor={_TOKEN}"
    if isinstance(fuller, dict):
        fuller |= _MORE | dict.fromkeys(("next", "@odata.nextLink"), address)
    headers = {"content-type": "application/json", "link": f'<{address}>; rel="next"'}

    def respond(request: Heard, earlier: list[Heard]) -> Reply:
        if route(request) != route(last):
            return found.replies(request, earlier)
        if route(last) in map(route, earlier):
            return as_json(emptied(body))
        return Reply(200, json.dumps(fuller, ensure_ascii=False).encode(), headers)

    attempt = await session.call(search.name, found.arguments, respond)
    if not attempt.worked:
        return promises
    result = said(attempt.exchange) + compact_json(attempt.exchange.result.get("structuredContent"))
    if _FIRST in result and _SECOND in compact_json(fuller):
        promises.note(EVERY_RECORD, _SECOND in result)
    if _FIRST in result:
        promises.note("accents and Chinese in a reply reach its result", holds_letters(result, after=_FIRST))
    # A tool that passes the whole reply on has not shown that it knows where the token is.
    if said(attempt.exchange).count(_TOKEN) <= _PICKED:
        followed = any(_TOKEN in text for request in attempt.requests for _, text in places(request))
        promises.note(PAGE_TOKEN, followed or _TOKEN in result)
    return promises


def _doubled(value: Any, depth: int = 0) -> Any:
    """Each outermost list of one record gets a second, which shares no id or address with the first."""
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], dict):
        second = _named(value[0], _SECOND)
        second |= {key: second[key] * 2 for key in _IDENTIFYING if isinstance(second.get(key), int | str)}
        return [_named(value[0], _FIRST), second]
    if isinstance(value, dict) and depth < _DEEPEST:
        return {key: _doubled(inner, depth + 1) for key, inner in value.items()}
    return _named(value, _FIRST)


def _named(value: Any, name: str) -> Any:
    return map_text(value, lambda text: f"{WORD} {name}{LETTERS}" if text == WORD else text)
