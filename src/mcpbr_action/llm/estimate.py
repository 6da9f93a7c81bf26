"""What a trial might cost, before any has run."""

from mcpbr_action.llm.models import Tariff
from mcpbr_action.record.transcript import Usage

# An assumed trial, for want of a measured one.
_TURNS = 20
_OPENING_TOKENS = 2_000
_RESULT_TOKENS = 1_600
_REPLY_TOKENS = 400


def assumed_trial_cost(tariff: Tariff, tool_tokens: int, max_turns: int) -> float:
    cost, cached, new = 0.0, 0, _OPENING_TOKENS + tool_tokens
    for _ in range(min(max_turns, _TURNS)):
        cost += tariff.charge(Usage(cache_read=cached, cache_write=new, output=_REPLY_TOKENS))
        cached, new = cached + new, _RESULT_TOKENS + _REPLY_TOKENS
    return cost
