"""Varies the optional arguments of a tool that only reads or computes."""

import re
from typing import Any

from mcpbr_action.checks.probe.arguments import is_left_alone
from mcpbr_action.checks.sweep.state.arguments import names_one
from mcpbr_action.checks.sweep.state.calls import Calls
from mcpbr_action.checks.sweep.state.listing import judge_listing
from mcpbr_action.checks.sweep.state.paging import is_token
from mcpbr_action.checks.sweep.state.parameters import Parameter
from mcpbr_action.checks.sweep.state.results import Result, fields, steady
from mcpbr_action.checks.sweep.state.tools import LocalTool
from mcpbr_action.checks.sweep.state.unknown import NEVER_WRITTEN
from mcpbr_action.util.json_data import Json, scalars

_MOST_OPTIONS = 12
_MOST_CHOICES = 4
_REPEATS = 3
DATES = ("1999-01-01", "2099-01-01")
_DATE = re.compile(r"since|until|before|after|date|timestamp")


def other_values(parameter: Parameter) -> list[Any]:
    """They do not depend on the default, so a new default changes nothing here."""
    if parameter.choices:
        return sorted(parameter.choices, key=str)[:_MOST_CHOICES]
    if parameter.type == "boolean":
        return [True, False]
    if parameter.is_number:
        low = parameter.usual if isinstance(parameter.usual, int | float) else 1
        numbers: list[float] = [each for each in (2, 1, 3, 0, 1000) if parameter.allows(each)] or [
            low,
            low + 1,
        ]
        return [] if is_left_alone(parameter.name) else numbers
    if parameter.schema.get("format") == "date-time":
        return [f"{each}T00:00:00Z" for each in DATES]
    if parameter.schema.get("format") == "date" or _DATE.fullmatch(
        parameter.words[-1] if parameter.words else ""
    ):
        return list(DATES)
    return []


async def vary_options(calls: Calls, tool: LocalTool, arguments: Json) -> None:
    usual = await calls.call(tool, arguments)
    if not (tool.optional and usual.worked and await repeats(calls, tool, arguments, usual)):
        return
    for parameter in [each for each in tool.optional if not is_token(each)][:_MOST_OPTIONS]:
        if parameter.value_in(arguments) is not None:
            continue
        values = other_values(parameter) or _words(calls, tool, parameter, usual)
        tried = [(value, await calls.call(tool, parameter.put(arguments, value))) for value in values]
        missed = any(value == NEVER_WRITTEN and not result.worked for value, result in tried)
        tried = [(value, result) for value, result in tried if result.worked]
        differing = [(value, result) for value, result in tried if _differs(usual, result, parameter, value)]
        if differing:
            value, result = differing[0]
            sure = await repeats(calls, tool, parameter.put(arguments, value), result)
            calls.effect(tool, parameter.name, True if sure else None)
        elif missed and names_one(parameter):
            # It looked for the thing in a place that does not exist.
            calls.effect(tool, parameter.name, True)
        elif tried and len(tried) == len(values):
            calls.effect(tool, parameter.name, False)
        judge_listing(calls, tool, parameter, usual, tried)


def _words(calls: Calls, tool: LocalTool, parameter: Parameter, usual: Result) -> list[Any]:
    """One that matches nothing, and those that are known to be there."""
    if parameter.type != "string":
        return []
    present = [value for key, value in fields(usual.rows) if key == parameter.steps[-1]]
    known = [calls.things.value_for(parameter, thing) for thing in list(calls.things.nearest(tool))[:1]]
    likely = [each for each in (*present[:1], *known, parameter.usual) if isinstance(each, str)]
    if parameter.words[-1:] in (("sort",), ("by",), ("field",), ("column",)) and usual.rows:
        likely += sorted({key for key, _ in fields(usual.rows[0])} - {""})[:_MOST_CHOICES]
    if parameter.words[-1:] in (("order",), ("direction",), ("sort",)):
        likely += ["asc", "desc"]
    return list(dict.fromkeys([*likely, *([NEVER_WRITTEN] if parameter.is_free else [])]))


async def repeats(calls: Calls, tool: LocalTool, arguments: Json, result: Result) -> bool:
    for _ in range(_REPEATS):
        if (await calls.call(tool, arguments)).steady != result.steady:
            return False
    return True


def _differs(usual: Result, result: Result, parameter: Parameter, value: Any) -> bool:
    """A list that only says back what it was asked has not changed."""
    if usual.steady == result.steady:
        return False
    if not usual.items or steady(usual.items) != steady(result.items):
        return True
    if isinstance(result.data, str):
        added = set(result.steady.splitlines()) - set(usual.steady.splitlines())
        return not added or any(str(value).lower() not in line.lower() for line in added)
    new = set(map(steady, scalars(result.data))) - set(map(steady, scalars(usual.data)))
    own = {key for key, _ in fields(usual.data)} - {key for key, _ in fields(result.data)}
    return bool(new - set(map(steady, scalars(value))) or own - set(parameter.steps))
