"""Which tools work and which have broken down, for a later run to compare."""

import re

from mcpbr_action.checks.consent import declared
from mcpbr_action.checks.credentials import without_credentials
from mcpbr_action.checks.evidence import RATE_LIMIT, definition, quote, said
from mcpbr_action.checks.failures import RAW_EXCEPTION, failed
from mcpbr_action.core.observations import Exchange, Observations
from mcpbr_action.core.schemas import mapping_at
from mcpbr_action.core.text import clip, printable

# Generated arguments are guesses, and a fork's run lacks the server's secrets. Neither is the tool's fault.
_NOT_ITS_OWN = re.compile(
    r"invalid|unknown|not (?:found|exist|valid|set|allowed|supported)|no such|\bno \w+|must|requir"
    r"|\bexpected|missing|auth|credential|token|\bkey\b|log ?in|config|connect"
    r"|permission|denied|timed? ?out|unavailable",
    re.IGNORECASE,
)
_SHOWN = 1000


def breaks_down(exchange: Exchange) -> bool:
    """The call was refused, and not for its arguments or its circumstances."""
    text = said(exchange)[:_SHOWN]
    if not exchange.refused or RATE_LIMIT.search(text):
        return False
    given = [value for value in mapping_at(exchange.params, "arguments").values() if isinstance(value, str)]
    about_the_call = _NOT_ITS_OWN.search(text) or any(v in text for v in given if v)
    return RAW_EXCEPTION.search(text) is not None or not about_the_call


def outcomes(seen: Observations) -> tuple[list[str], dict[str, str]]:
    """The tools whose good call worked every time, and with evidence, those that broke down every time.

    Only read-only tools of a server that is started here count: anything else may change by itself.
    """
    made: dict[str, list[Exchange]] = {}
    for call in seen.live.calls if seen.live and not seen.live.remote else ():
        if call.purpose in ("valid", "repeat") and declared(definition(seen, call.tool), "readOnlyHint"):
            made.setdefault(call.tool, []).append(call.exchange)
    working, broken = [], {}
    for tool, exchanges in made.items():
        settled = [each for each in exchanges if each.params == exchanges[-1].params]
        if all(each.succeeded and not failed(each) for each in settled):
            working.append(tool)
        elif len(settled) > 1 and all(map(breaks_down, settled)):
            broken[tool] = printable(clip(without_credentials(quote(settled[0])), _SHOWN))
    return working, broken
