"""Failures that are returned as successes."""

import json
import re
from contextlib import suppress
from typing import Any

from mcpbr_action.checks.evidence import said
from mcpbr_action.checks.words import split, word_set
from mcpbr_action.core.base import Json
from mcpbr_action.core.observations import Exchange
from mcpbr_action.core.schemas import mapping_at

_FAILURE = re.compile(
    r"\W{0,4}(?:(?:sorry|oops|whoops|unfortunately)\W{1,3})?(?:(?:i|we|there) (?:was |were |am |are )?)?"
    r"(?:(?:[\w.]{0,60}(?:error|exception)|fatal|failure)(?: \d+)?\]? ?(?::|- |$)|error\] |errno \d"
    r"|(?:an? )?(?:\w+ )?error (?:occurred|while|executing|fetching|reading|calling)"
    r"|error (?!handling|tracking|reporting|logging|monitoring)[a-z]+ing\b[^\n]{0,100}:"
    r"|internal server error|(?:\w+ )?(?-i:E(?:CONN[A-Z]+|NOENT|ACCES|PERM|TIMEDOUT|NOTFOUND))\b"
    r"|(?:\w+ )?failed(?::| to | with )|traceback \(most|permission denied|connection refused"
    # A search that found nothing did not fail.
    r"|(?:unable to|could not|couldn't) (?!find|locate|match)"
    r"|invalid (?:argument|param|input)|missing required|something went wrong"
    r"|(?:http )?5\d\d (?:internal|service|bad))",
    re.IGNORECASE,
)
_ENVELOPE = word_set(
    "ok success status error errors isError message msg reason code error_code errorCode detail details data"
)
_SHOWS_FAILURES = re.compile(
    r"\b(?:(?:sys)?logs?\b|(?:std)?err(?:or)?s?\b|(?:stack|back)?trace|exception|crash|fail|valid|verif|lint"
    r"|check(?!out)|diagnos|health|ping\b)"
)


def reads_as_failure(exchange: Exchange) -> bool:
    """It is a success that is worded as a failure."""
    if not exchange.succeeded:
        return False
    text = said(exchange).strip()
    data: Any = exchange.result.get("structuredContent")
    with suppress(ValueError, RecursionError):
        data = json.loads(text)
    return (isinstance(data, dict) and _is_failed_envelope(data)) or _FAILURE.match(text) is not None


def hides_failure(exchange: Exchange) -> bool:
    """The same, unless the failure may be the very data that was asked for, such as a log."""
    return reads_as_failure(exchange) and not _SHOWS_FAILURES.search(_asked_for(exchange))


def failed(exchange: Exchange) -> bool:
    """The server answered, and the call did not work, whether or not it says so properly."""
    return exchange.refused or hides_failure(exchange)


def _is_failed_envelope(data: Json) -> bool:
    flagged = data.get("success", data.get("ok")) is False or data.get("isError") is True
    # A record of something that failed has more to it than this.
    bare = all(key in _ENVELOPE or value in (None, "", [], {}) for key, value in data.items())
    return bare and bool(flagged or data.get("error") or data.get("status") == "error")


def _asked_for(exchange: Exchange) -> str:
    """The tool's name, and the arguments that are single words: a path or an address says nothing."""
    given = mapping_at(exchange.params, "arguments").values()
    words = [value for value in given if isinstance(value, str) and value.isalpha()]
    return " ".join(split(" ".join([str(exchange.params.get("name")), *words])))
