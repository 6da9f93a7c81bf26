"""Whether a tool that reads shows the records that the API lists."""

import re
from dataclasses import replace

from mcpbr_action.checks.outcomes import said
from mcpbr_action.checks.sweep.noise import quiet
from mcpbr_action.checks.sweep.promises import SHOWS_RECORDS, Promises
from mcpbr_action.checks.sweep.replies import USUAL_LISTS, WORD, hollow, nouns_of
from mcpbr_action.checks.sweep.search import Found, Search
from mcpbr_action.checks.sweep.session import Attempt, Session
from mcpbr_action.checks.words import plural_of, split

_OF_THE_REPLY = re.compile(rf"\b(?:{WORD}(?!\.)|7)\b")
_MORE_LISTS = ("children", "matches", "documents", "messages", "elements", "objects", "list", "resources")
_NOT_LISTS = ("content",)


def uses_reply(attempt: Attempt) -> bool:
    return _OF_THE_REPLY.search(said(attempt.exchange)) is not None


async def with_records_found(session: Session, search: Search, found: Found) -> Found:
    """A tool that finds no records in the usual reply does not complain, so it gets them under more names."""
    own = search.causes.own(found.attempt)
    if not (search.reads and own and found.attempt.worked) or uses_reply(found.attempt):
        return found
    nouns = [*split(search.name), *(word for noun in nouns_of(own[-1])[-2:] for word in split(noun))]
    names = dict.fromkeys((*map(plural_of, nouns), *USUAL_LISTS, *_MORE_LISTS))
    replies = replace(found.replies, lists=tuple(name for name in names if name not in _NOT_LISTS))
    if replies.body(own[-1]) == found.replies.body(own[-1]):
        return found
    attempt = await session.call(search.name, found.arguments, replies)
    # A record may have come where a text belongs.
    shows = attempt.worked and uses_reply(attempt) and "[object Object]" not in said(attempt.exchange)
    return Found(attempt, replies) if shows else found


async def promise_to_show(session: Session, search: Search, found: Found, on_nothing: Attempt) -> Promises:
    """`on_nothing` is the same call, with every list of the last reply emptied.

    A tool that passes the whole reply on has not shown that it knows where the records are. One that looks at
    them and drops them may have a filter that is meant.
    """
    promises, last = Promises(), search.causes.own(found.attempt)[-1]
    if not (on_nothing.worked and found.attempt.worked):
        return promises
    full, empty = (quiet(said(each.exchange)) for each in (found.attempt, on_nothing))
    if WORD in full and WORD not in empty:
        promises.note(SHOWS_RECORDS, True)
    elif full == empty and not (uses_reply(found.attempt) or found.replies.mended):
        replies = found.replies.with_body(last, hollow(found.replies.body(last)))
        attempt = await session.call(search.name, found.arguments, replies)
        if search.causes.own(attempt) and quiet(said(attempt.exchange)) == empty:
            promises.note(SHOWS_RECORDS, False)
    return promises
