"""Why a call did not work. Wording only excuses here: a failure that says nothing of the sort counts."""

import re

from mcpbr_action.checks.error_wording import RAW_EXCEPTION
from mcpbr_action.checks.outcomes import said, shows_broken_code
from mcpbr_action.checks.sweep.state.results import Result

_NOT_FOUND = re.compile(
    r"not (?:be )?found|(?:not|n't) (?:exist|find)"
    r"|\bno (?!such (?:column|function|module))\w|unknown (?!error)",
    re.IGNORECASE,
)
_DECLINES = re.compile(
    r"\b(?:must|requir|needs?\b|provide|specify|only\b|at (?:least|most)|too (?:long|short|many)|already"
    r"|not (?:allowed|permitted)|(?:may|can) ?not (?:be(?! found)|contain|have)|denied|forbidden|blocked"
    r"|confirm|validation|illegal|unsafe|invalid (?!reg|escape|json|byte|utf))",
    re.IGNORECASE,
)


def threw(result: Result) -> bool:
    exchange = result.exchange
    return not result.worked and bool(shows_broken_code(exchange) or RAW_EXCEPTION.search(said(exchange)))


def unless_declined(result: Result, *, is_there: bool = False) -> bool | None:
    """For a promise that this call did not keep: False, or None after a refusal that sounds meant.

    If what it was asked for `is_there`, not to find it is no such refusal.
    """
    if result.exchange.body is None:
        return None
    text = said(result.exchange)
    meant = _DECLINES.search(text) or (not is_there and _NOT_FOUND.search(text))
    return None if meant and not (result.worked or threw(result)) else False
