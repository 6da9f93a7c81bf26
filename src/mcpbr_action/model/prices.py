"""List prices, and what a trial might cost."""

from collections.abc import Mapping

from mcpbr_action.config.settings import Prices
from mcpbr_action.record.messages import Usage
from mcpbr_action.record.model_aliases import MODEL_ALIASES

# An assumed trial, for want of a measured one.
_TURNS = 20
_OPENING_TOKENS = 2_000
_RESULT_TOKENS = 1_600
_REPLY_TOKENS = 400
# A scenario: a short question, a call and an answer.
_SCENARIO_OPENING_TOKENS = 300
_TURNS_PER_PROMPT = 2


def _prices(input: float, cache_read: float, output: float) -> Prices:
    return Prices(input=input, cache_write=input * 1.25, cache_read=cache_read, output=output)


PRICES = {
    "claude-fable-5-2": _prices(8, 0.20, 40),
    "claude-fable-5-1": _prices(10, 0.25, 50),
    "claude-fable-5": _prices(10, 1, 50),
    "claude-opus-5-5": _prices(4, 0.20, 20),
    "claude-sonnet-5-5": _prices(2, 0.10, 10),
    "claude-haiku-5-5": _prices(0.10, 0.01, 0.50),
    **{f"claude-opus-{v}": _prices(5, 0.50, 25) for v in ("5", "4-8", "4-7", "4-6", "4-5", "4-5-20251101")},
    "claude-sonnet-5": _prices(2, 0.20, 10),
    "claude-sonnet-4-6": _prices(3, 0.30, 15),
    "claude-haiku-4-5": _prices(1, 0.10, 5),
    "claude-haiku-4-5-20251001": _prices(1, 0.10, 5),
}
LONG_PROMPT = 100_000
_LONG_PROMPT_PRICES = {"claude-haiku-5-5": _prices(0.50, 0.05, 2.50)}


class Tariff:
    """What one model's calls cost."""

    def __init__(self, model: str, overrides: Mapping[str, Prices]) -> None:
        self.model = MODEL_ALIASES.get(model, model)
        own = overrides.get(self.model) or overrides.get(model)
        listed = own or PRICES.get(self.model)
        self.known = listed is not None
        # An unpriced model counts as the dearest one, so that the budget still protects.
        self._short = listed or max(PRICES.values(), key=lambda prices: (prices.output, prices.cache_read))
        self._long = own or _LONG_PROMPT_PRICES.get(self.model, self._short)

    def charge(self, usage: Usage) -> float:
        """USD for one request."""
        prices = self._long if usage.prompt > LONG_PROMPT else self._short
        write_1h = 2 * prices.input if prices.cache_write_1h is None else prices.cache_write_1h
        write = 1.25 * prices.input if prices.cache_write is None else prices.cache_write
        read = prices.input if prices.cache_read is None else prices.cache_read
        return (
            usage.input * prices.input
            + usage.output * prices.output
            + usage.cache_write * write
            + usage.cache_write_1h * write_1h
            + usage.cache_read * read
        ) / 1e6

    def shown(self, charge: float) -> float | None:
        """A charge as it is reported: a guess is "unknown", never a figure."""
        return charge if self.known or not charge else None


def assumed_trial_cost(tariff: Tariff, tool_tokens: int, max_turns: int) -> float:
    """Of a task in which the agent works on files."""
    return _conversation(tariff, 0, _OPENING_TOKENS + tool_tokens, min(max_turns, _TURNS))


def assumed_scenario_cost(tariff: Tariff, tool_tokens: int, prompts: int, max_turns: int) -> float:
    """The tools are in the cache from the trials before. With no tools, each prompt is simply answered."""
    turns = min(max_turns, _TURNS_PER_PROMPT) if tool_tokens else 1
    return _conversation(tariff, tool_tokens, _SCENARIO_OPENING_TOKENS, prompts * turns)


def _conversation(tariff: Tariff, cached: int, new: int, turns: int) -> float:
    cost = 0.0
    for _ in range(turns):
        cost += tariff.charge(Usage(cache_read=cached, cache_write=new, output=_REPLY_TOKENS))
        cached, new = cached + new, _RESULT_TOKENS + _REPLY_TOKENS
    return cost
