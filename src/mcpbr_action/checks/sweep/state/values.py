"""Calls a tool that works with each choice that it lists, and with values that handlers tend to forget."""

from collections.abc import Callable, Iterator
from itertools import chain, islice, zip_longest
from typing import Any

from mcpbr_action.checks.error_wording import lacks_choice
from mcpbr_action.checks.outcomes import said
from mcpbr_action.checks.probe.arguments import is_left_alone
from mcpbr_action.checks.sweep.state.answers import keep_answer
from mcpbr_action.checks.sweep.state.calls import Calls
from mcpbr_action.checks.sweep.state.paging import is_token
from mcpbr_action.checks.sweep.state.parameters import Parameter
from mcpbr_action.checks.sweep.state.refusals import threw, unless_declined
from mcpbr_action.checks.sweep.state.results import Result
from mcpbr_action.checks.sweep.state.tools import LocalTool
from mcpbr_action.util.json_data import Json, as_object, compact_json
from mcpbr_action.util.text import one_line

_MOST_CALLS = 20
_MOST_CHOICES = 8
_SECONDS = 0.5
_TEXTS = {
    "quotes": 'it\'s a "big" bed',
    "letters from other scripts": "crème 蚕豆 🌱",
    "signs": "c++ (v1.2) a-b: 50% [x",
    "line breaks": "first line\nsecond line",
}


async def try_values(
    calls: Calls,
    tool: LocalTool,
    usual: Callable[[], Json],
    parameters: list[Parameter],
    *,
    unvaried: Result | None = None,
) -> None:
    """`usual` gives arguments that work. With their result as `unvaried`, the answers are judged too."""
    by_parameter = [[(each, *pair) for pair in _values(each)] for each in parameters]
    seconds = 0.0
    for parameter, words, value in islice(filter(None, chain(*zip_longest(*by_parameter))), _MOST_CALLS):
        result = await calls.call(tool, parameter.put(usual(), value), typical=False)
        picked = parameter.choices and not result.worked
        if picked and lacks_choice(said(result.exchange), str(parameter.steps[-1]), value):
            calls.promise(tool, f"it works with {words}", False, result)
        else:
            # It may rightly begin to refuse a number or an empty text, in any words.
            judge_ending(calls, tool, words, result, may_refuse=parameter.is_number or value == "")
        if unvaried:
            keep_answer(calls, tool, words, result)
            if parameter.choices and result.worked and tool.role == "read":
                calls.promise(tool, f"it finds something with {words}", _narrows(unvaried, result))
        if (seconds := seconds + result.exchange.seconds) > calls.session.patience(_SECONDS):
            return


def _narrows(unvaried: Result, result: Result) -> bool | None:
    """A choice that is ignored finds all, and may rightly find nothing once it is heeded."""
    # A choice of format may give other fields, among them a list that is always empty.
    had, has = (as_object(each.data).keys() for each in (unvaried, result))
    if not unvaried.items or had - has:
        return None
    if result.finds_nothing:
        return False
    return True if 0 < len(result.items) < len(unvaried.items) else None


def judge_ending(
    calls: Calls,
    tool: LocalTool,
    words: str,
    result: Result,
    *,
    may_refuse: bool = False,
    is_there: bool = False,
) -> None:
    if threw(result):
        calls.promise(tool, f"it works with {words}", False, result)
    elif result.worked or not may_refuse:
        calls.promise(
            tool, f"it works with {words}", result.worked or unless_declined(result, is_there=is_there)
        )


def _values(parameter: Parameter) -> Iterator[tuple[str, Any]]:
    """Each with the words that name the call."""
    name = f"`{parameter.name}`"
    for value in _listed(parameter):
        yield f"{name} as `{one_line(value if isinstance(value, str) else compact_json(value), 40)}`", value
    takes_text = parameter.kind in ("query", "text") or (parameter.required and parameter.kind == "other")
    if takes_text and parameter.is_free and not _stays(parameter):
        for words, text in _TEXTS.items():
            if len(text) <= parameter.longest and ("\n" not in text or parameter.kind != "query"):
                yield f"{words} in {name}", text
        yield f"an empty {name}", ""


def _listed(parameter: Parameter) -> list[Any]:
    if parameter.choices:
        return sorted(parameter.choices, key=str)[:_MOST_CHOICES] if parameter.choices[1:] else []
    if parameter.type == "boolean":
        return [True, False]
    if not parameter.is_number or parameter.kind == "id" or _stays(parameter):
        return []
    numbers = [7, 0, -3, *([2.5] if parameter.type == "number" else [])] if parameter.required else [2, 0]
    return [each for each in numbers if parameter.allows(each)]


def _stays(parameter: Parameter) -> bool:
    return is_left_alone(parameter.name) or is_token(parameter) or parameter.is_sql
