from collections.abc import Iterator

from mcpbr_action.checks.evidence import calls, quote, said
from mcpbr_action.checks.rule import Hit, NotMeasured, rule
from mcpbr_action.core.observations import Exchange, Observations
from mcpbr_action.core.tokens import estimate_tokens

_LARGE = 10_000
_CUT = 25_000


@rule(
    "cost",
    "error",
    live=True,
    why="A result stays in the context, and is paid for again on every later turn.",
    fix="Return a page or a summary by default, with a way to ask for more.",
)
def check(seen: Observations) -> Iterator[Hit]:
    """A result of more than 10,000 tokens; it is an error above 25,000, where Claude Code cuts it."""
    # An empty query, or a limit of 0, may rightly ask for everything.
    usual = [call for call in calls(seen) if call.purpose != "edge"]
    answered = [call for call in usual if call.exchange.size and not call.exchange.refused]
    if not answered:
        raise NotMeasured("no call succeeded")
    for call in sorted(answered, key=lambda call: -call.exchange.text_size):
        exchange = call.exchange
        tokens = _tokens(exchange)
        if tokens > _LARGE:
            message = f"It returned about {tokens:,} tokens ({exchange.size:,} bytes)."
            yield Hit(message, call.tool, quote(exchange), severity=None if tokens > _CUT else "warning")


def _tokens(exchange: Exchange) -> int:
    """A long result is judged by the part that was kept."""
    kept = said(exchange) or exchange.reply
    return estimate_tokens(kept) * exchange.text_size // len(kept)
