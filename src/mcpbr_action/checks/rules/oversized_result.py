from mcpbr_action.checks.exchanges import calls, quote
from mcpbr_action.checks.observations import Call, Exchange
from mcpbr_action.checks.outcomes import said
from mcpbr_action.checks.rule import Hit, Hits, NotMeasured, Observations, rule
from mcpbr_action.checks.words import PAGE_SIZE
from mcpbr_action.util.json_data import estimate_tokens

_LARGE = 10_000
_CUT = 25_000


@rule(
    "cost",
    "error",
    live=True,
    why="A result stays in the context, and is paid for again on every later turn.",
    fix="Return a page or a summary by default, with a way to ask for more.",
)
def check(seen: Observations) -> Hits:
    """A result of more than 10,000 tokens; it is an error above 25,000, where Claude Code cuts it. The
    largest page that the schema allows gets a warning above 25,000."""
    # An empty query, or a limit of 0, may rightly ask for everything.
    usual = [call for call in calls(seen) if call.purpose != "edge" or _asks_for_a_page(call)]
    answered = [call for call in usual if call.exchange.size and not call.exchange.refused]
    if not answered:
        raise NotMeasured("no call succeeded")
    for call in sorted(answered, key=lambda call: -call.exchange.text_size):
        exchange = call.exchange
        tokens = _tokens(exchange)
        if call.purpose == "edge":
            if tokens > _CUT:
                message = (
                    f"With a `{call.parameter}` that its schema allows, it returned about {tokens:,} tokens."
                )
                yield Hit(message, call.tool, quote(exchange), severity="warning", fix="Lower the `maximum`.")
        elif tokens > _LARGE:
            message = f"It returned about {tokens:,} tokens ({exchange.size:,} bytes)."
            yield Hit(message, call.tool, quote(exchange), severity=None if tokens > _CUT else "warning")


def _asks_for_a_page(call: Call) -> bool:
    return bool(PAGE_SIZE.fullmatch(call.parameter) and call.exchange.params["arguments"][call.parameter])


def _tokens(exchange: Exchange) -> int:
    """A long result is judged by the part that was kept."""
    kept = max(said(exchange), exchange.reply, key=len)
    return estimate_tokens(kept) * exchange.text_size // len(kept)
