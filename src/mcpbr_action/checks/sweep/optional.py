"""Whether a tool's optional arguments are optional: it works without them, and with them."""

import re

from mcpbr_action.checks.outcomes import said, shows_broken_code
from mcpbr_action.checks.sweep.mending import blames_the_reply
from mcpbr_action.checks.sweep.promises import Promises
from mcpbr_action.checks.sweep.refusals import is_about_arguments
from mcpbr_action.checks.sweep.search import Found, Search
from mcpbr_action.checks.sweep.session import Attempt, Session

WITHOUT = "it needs no argument that its schema calls optional"
WITH = "it does not throw on its optional arguments"
_NOTHING = re.compile(r"\b(?:undefined|None|null)\b")
# A value of the right type does not cause these, however made-up it is.
_WRONG_TYPE = re.compile(
    r"is not a function|object has no attribute|can only concatenate|unhashable type|is not JSON serializable"
    r"|unsupported operand type|object is not (?:iterable|subscriptable|callable)|expected str instance"
)
_MOST_LEFT_OUT = 20


async def try_optional(session: Session, search: Search, fullest: Found) -> Promises:
    bare, whole, found = search.bare, search.whole, Promises()
    if not search.markers.optional:
        return found
    if whole and whole.worked:
        found.note(WITH, True)
    elif whole and _throws(whole) and fullest.attempt.worked:
        found.note(WITH, False, [whole.exchange])
    # To refuse what used to be sent as `undefined` is a fix.
    if bare and bare.worked and not any(_NOTHING.search(request.line) for request in bare.requests):
        found.note(WITHOUT, True)
    elif bare and bare.ending == "error" and await _needs_one(session, search, bare, fullest):
        found.note(WITHOUT, False, [bare.exchange])
    elif _breaks_without_them(search, fullest):
        found.note(WITHOUT, False)
    return found


def _throws(attempt: Attempt) -> bool:
    return shows_broken_code(attempt.exchange) or bool(
        not attempt.requests and _WRONG_TYPE.search(said(attempt.exchange))
    )


def _breaks_without_them(search: Search, fullest: Found) -> bool:
    """A tool that reads fails when they are all left out, and does not ask for any."""
    required = {name: value for name, value in fullest.arguments.items() if name in search.markers.required}
    bare = next((each for each in search.tried if each.arguments == required), None)
    if not (bare and search.reads and fullest.attempt.worked) or bare.requests:
        return False
    return bare.ending == "error" and not is_about_arguments(search, bare)


async def _needs_one(session: Session, search: Search, bare: Attempt, fullest: Found) -> bool:
    """A demand for one of several, or for something to update, is no such need."""
    optional = search.markers.optional
    if bare.requests and blames_the_reply(said(bare.exchange), bare.arguments):
        return False
    complete = fullest.attempt.worked and fullest.arguments.keys() >= {*optional}
    if not complete or (len(optional) == 1 and not search.reads):
        return False
    for name in optional[:_MOST_LEFT_OUT]:
        rest = {key: value for key, value in fullest.arguments.items() if key != name}
        attempt = await session.call(search.name, rest, fullest.replies)
        # Another complaint may be about a pair, or about what the earlier call created.
        if attempt.ending != "success" and said(attempt.exchange) == said(bare.exchange):
            return True
    return False
