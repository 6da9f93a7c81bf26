"""Failures that are returned as successes."""

import json
import re
from contextlib import suppress

from mcpbr_action.checks.evidence import said
from mcpbr_action.core.observations import Exchange

_FAILURE = re.compile(
    r"\W{0,4}(?:(?:\w{0,30}(?:error|exception)|fatal|failure)(?: \d+)?\]? ?(?::|- |$)|error\] "
    r"|(?:an? )?(?:\w+ )?error (?:occurred|while|executing|fetching|reading|calling)|internal server error"
    r"|(?:\w+ )?failed(?::| to | with )|unable to |could not |traceback \(most|permission denied"
    r"|invalid (?:argument|param|input)|missing required|something went wrong"
    r"|(?:http )?5\d\d (?:internal|service|bad))",
    re.IGNORECASE,
)


def reads_as_failure(exchange: Exchange) -> bool:
    text = said(exchange).strip()
    data = exchange.result.get("structuredContent")
    with suppress(ValueError, RecursionError):
        data = json.loads(text)
    if not isinstance(data, dict):
        return _FAILURE.match(text) is not None
    # A record of something that failed has more to it than this.
    about_the_call = not data.keys() - {
        "ok",
        "success",
        "status",
        "error",
        "message",
        "code",
        "detail",
        "details",
        "data",
    }
    failed = (
        data.get("error") or data.get("status") == "error" or data.get("success", data.get("ok")) is False
    )
    return about_the_call and bool(failed)
