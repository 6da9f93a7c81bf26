from functools import partial

from mcpbr_action.checks.clients.objections import objections
from mcpbr_action.checks.clients.profile import Trait
from mcpbr_action.checks.exchanges import calls, quote
from mcpbr_action.checks.observations import Call, Exchange
from mcpbr_action.checks.outcomes import said
from mcpbr_action.checks.rule import Hit, Hits, NotMeasured, Observations, rule
from mcpbr_action.checks.words import PAGE_SIZE
from mcpbr_action.record.run import Severity
from mcpbr_action.util.json_data import estimate_tokens

_LARGE = 10_000
_HUGE = 25_000
_LONG = 40_000
"""In characters. Clients with a lower limit keep the result in a file that the model can read."""


@rule(
    "cost",
    "error",
    live=True,
    why="A result stays in the context, and is paid for again on every later turn.",
    fix="Return a page or a summary by default, with a way to ask for more.",
)
def check(seen: Observations) -> Hits:
    """A result of more than 10,000 tokens or 40,000 characters, and as an error one of more than 25,000
    tokens. A smaller one that [a client](#clients) does not show whole is a note. The largest page that the
    schema allows gets a warning above 25,000 tokens."""
    # An empty query, or a limit of 0, may rightly ask for everything.
    usual = [call for call in calls(seen) if call.purpose != "edge" or _asks_for_a_page(call)]
    answered = [call for call in usual if call.exchange.size and not call.exchange.refused]
    if not answered:
        raise NotMeasured("no call succeeded")
    for call in sorted(answered, key=lambda call: -call.exchange.text_size):
        exchange = call.exchange
        tokens = _tokens(exchange)
        minded = objections(Trait.LARGE_RESULT, size=exchange.text_size)
        minded += objections(Trait.RESULT_OF_MANY_TOKENS, size=tokens)
        text = said(exchange)
        wider = len(text.encode(errors="replace")) - len(text)
        minded += objections(Trait.RESULT_OF_MANY_BYTES, size=exchange.text_size + wider)
        minded += objections(Trait.RESULT_OF_MANY_LINES, size=text.count("\n") + 1)
        hit = partial(Hit, tool=call.tool, objections=minded, general=tokens > _LARGE)
        if call.purpose == "edge":
            if tokens > _HUGE:
                message = (
                    f"With a `{call.parameter}` that its schema allows, it returned about {tokens:,} tokens."
                )
                yield hit(message, evidence=quote(exchange), severity="warning", fix="Lower the `maximum`.")
        elif tokens > _LARGE or minded:
            message = f"It returned about {tokens:,} tokens ({exchange.size:,} bytes)."
            yield hit(message, evidence=quote(exchange), severity=_severity(tokens, exchange.text_size))


def _severity(tokens: int, characters: int) -> Severity:
    return "error" if tokens > _HUGE else "warning" if tokens > _LARGE or characters > _LONG else "note"


def _asks_for_a_page(call: Call) -> bool:
    return bool(PAGE_SIZE.fullmatch(call.parameter) and call.exchange.params["arguments"][call.parameter])


def _tokens(exchange: Exchange) -> int:
    """A long result is judged by the part that was kept."""
    kept = max(said(exchange), exchange.reply, key=len)
    return estimate_tokens(kept) * exchange.text_size // len(kept)
