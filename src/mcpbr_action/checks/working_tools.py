"""Which tools work and which have broken down, for a later run to compare."""

import re

from mcpbr_action.checks.credentials import without_credentials
from mcpbr_action.checks.error_wording import CIRCUMSTANCES, RAW_EXCEPTION, failed
from mcpbr_action.checks.exchanges import RATE_LIMIT, definition, quote, said
from mcpbr_action.checks.observations import Exchange, Observations
from mcpbr_action.checks.tool_effects import called_by_default
from mcpbr_action.util.json_data import mapping_at
from mcpbr_action.util.text import clip, printable

# Generated arguments are guesses, so a tool may rightly begin to refuse them.
_ABOUT_THE_ARGUMENTS = re.compile(
    r"invalid|unknown|not (?:found|exist|valid|allowed|supported)|must|requir|\bexpected|missing",
    re.IGNORECASE,
)
_OUTAGE = re.compile(
    r"permission|denied|forbidden|timed? ?out|unavailable|fetch failed|\b5\d\d\b", re.IGNORECASE
)
_EXCUSES = (_ABOUT_THE_ARGUMENTS, CIRCUMSTANCES, _OUTAGE)
_SHOWN = 1000


def breaks_down(exchange: Exchange) -> bool:
    """The call was refused, and not for its arguments or its circumstances."""
    text = said(exchange)[:_SHOWN]
    if not exchange.refused or RATE_LIMIT.search(text):
        return False
    given = [value for value in mapping_at(exchange.params, "arguments").values() if isinstance(value, str)]
    excused = any(excuse.search(text) for excuse in _EXCUSES) or any(v in text for v in given if v)
    return RAW_EXCEPTION.search(text) is not None or not excused


def working_and_broken(seen: Observations) -> tuple[list[str], dict[str, str]]:
    """The tools whose good call worked every time, and with evidence, those that broke down every time.

    Only read-only, closed-world tools of a server that is started here count: others change by themselves.
    """
    made: dict[str, list[Exchange]] = {}
    for call in seen.live.calls if seen.live and not seen.live.remote else ():
        if call.purpose in ("valid", "repeat"):
            made.setdefault(call.tool, []).append(call.exchange)
    working, broken = [], {}
    for tool, exchanges in made.items():
        if not called_by_default(definition(seen, tool)):
            continue
        settled = [each for each in exchanges if each.params == exchanges[-1].params]
        if all(each.succeeded and not failed(each) for each in settled):
            working.append(tool)
        elif len(settled) > 1 and all(map(breaks_down, settled)):
            broken[tool] = printable(clip(without_credentials(quote(settled[0])), _SHOWN))
    return working, broken
