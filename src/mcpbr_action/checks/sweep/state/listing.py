"""What a limit, a filter and an order promise about the rows of a result."""

from itertools import pairwise
from typing import Any

from mcpbr_action.checks.sweep.state.arguments import MORE_LINES
from mcpbr_action.checks.sweep.state.calls import Calls
from mcpbr_action.checks.sweep.state.paging import is_size
from mcpbr_action.checks.sweep.state.parameters import Parameter, words_of
from mcpbr_action.checks.sweep.state.results import Result
from mcpbr_action.checks.sweep.state.tools import LocalTool
from mcpbr_action.checks.words import timeless
from mcpbr_action.util.json_data import is_number

_LEAST_ROWS = 3
_RISING = {
    "asc": True,
    "ascending": True,
    "oldest": True,
    "desc": False,
    "descending": False,
    "newest": False,
}


def judge_listing(
    calls: Calls, tool: LocalTool, parameter: Parameter, usual: Result, tried: list[tuple[Any, Result]]
) -> None:
    """`tried` has the values that worked, with their results."""
    _judge_lines(calls, tool, parameter, usual, tried)
    if len(usual.rows or ()) < _LEAST_ROWS:
        return
    name = f"`{parameter.name}`"
    for value, result in tried:
        rows = result.rows or []
        if is_size(parameter) and value == 2:
            proof = [result] if len(rows) > value else []
            calls.promise(tool, f"{name} is the number of rows", len(rows) == value, *proof)
        elif str(value).lower() in _RISING and value in parameter.choices:
            rising = _direction(rows)
            held = None if rising is None else rising == _RISING[str(value).lower()]
            calls.promise(tool, f"{name} `{value}` sorts that way", held)
        elif {"sort", "order"} & set(parameter.words) and value in parameter.choices:
            column = _column(rows, words_of(str(value)))
            if len(set(column)) >= _LEAST_ROWS and not _are_times(column):
                calls.promise(tool, f"{name} `{value}` sorts by that field", _rises(column) is not None)
    _judge_filter(calls, tool, parameter, usual, tried)


def _judge_lines(
    calls: Calls, tool: LocalTool, parameter: Parameter, usual: Result, tried: list[tuple[Any, Result]]
) -> None:
    """For a number that says how much of a file to read."""

    def count(result: Result) -> int:
        return bool(result.markers) + sum(line in result.steady for line in MORE_LINES.strip().split("\n"))

    is_count = is_size(parameter) or parameter.words in (("head",), ("tail",), ("length",), ("line",))
    if is_count and tool.opens_one and count(usual) > _LEAST_ROWS:
        for result in [result for value, result in tried if value == 2]:
            calls.promise(tool, f"`{parameter.name}` is the number of lines", count(result) == 2)


def _judge_filter(
    calls: Calls, tool: LocalTool, parameter: Parameter, usual: Result, tried: list[tuple[Any, Result]]
) -> None:
    """For a choice or a flag that has the name of a field."""
    column = _column(usual.rows or [], parameter.words)
    asked = [(value, result) for value, result in tried if value in column]
    if len(set(column)) > 1 and asked and (parameter.choices or parameter.type == "boolean"):
        wrong = [
            result for value, result in asked if set(_column(result.rows or [], parameter.words)) != {value}
        ]
        calls.promise(
            tool, f"`{parameter.name}` gives the rows that match, and no others", not wrong, *wrong[:1]
        )


def _column(rows: list[Any], words: tuple[str, ...]) -> list[Any]:
    found = [
        value
        for row in rows
        if isinstance(row, dict)
        for key, value in row.items()
        if words_of(key) == words and isinstance(value, str | int | float)
    ]
    return found if len(found) == len(rows) else []


def _direction(rows: list[Any]) -> bool | None:
    """Whether the rows rise, if all fields that are in order agree on that."""
    keys = rows[0] if rows and isinstance(rows[0], dict) else {}
    columns = [_column(rows, words_of(key)) for key in keys]
    ways = {_rises(each) for each in columns if len(set(each)) >= _LEAST_ROWS and _is_ours(each)} - {None}
    return ways.pop() if len(ways) == 1 else None


def _is_ours(column: list[Any]) -> bool:
    """Random ids can be in order by chance, and times are equal or not by chance."""
    return not _are_times(column) and all(
        is_number(each) or " " in each or "quince" in each for each in column
    )


def _are_times(column: list[Any]) -> bool:
    return any(timeless(str(each)) != str(each) for each in column)


def _rises(column: list[Any]) -> bool | None:
    """None if it is in neither order."""
    keys = column if all(map(is_number, column)) else [str(each).lower() for each in column]
    if all(one <= other for one, other in pairwise(keys)):
        return True
    return False if all(one >= other for one, other in pairwise(keys)) else None
