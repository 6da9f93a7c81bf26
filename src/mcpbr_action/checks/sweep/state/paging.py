"""Reads a list page by page, by token, offset or page number."""

import base64
import re
from contextlib import suppress
from typing import Any

from mcpbr_action.checks.sweep.state.calls import Calls
from mcpbr_action.checks.sweep.state.parameters import Parameter
from mcpbr_action.checks.sweep.state.results import Result, fields, steady
from mcpbr_action.checks.sweep.state.tools import LocalTool
from mcpbr_action.checks.words import PAGE_SIZE
from mcpbr_action.util.json_data import Json, is_number

LEADS_ON = "its page token leads to a new page"
_SIZE = 2
_MOST_PAGES = 40
_TOKEN = re.compile(
    r"(next|page|nextpage|start|continuation|pagination)?(cursor|token)|continuation|(starting)?after"
)
_NEXT = re.compile(
    r"next(page)?(cursor|token)?|(end|page|continuation)?(cursor|token)|continuation|after", re.I
)
_IN_TEXT = re.compile(r"(?:cursor|token)(?: is)?[\"'`*]*\s*[:= ]\s*[\"'`*]*([\w+/=.:-]*[\w=])", re.IGNORECASE)
_MORE = re.compile(r"has_?(more|next)\w*|truncated|more", re.IGNORECASE)
_LAST = re.compile(r"is_?last\w*", re.IGNORECASE)
_TOTAL = re.compile(r"total(_?(count|items|results|size))?", re.IGNORECASE)
_NUMBERING = re.compile(r"^\s*\d+[.)] ")


def is_token(parameter: Parameter) -> bool:
    name = "".join(parameter.words)
    return name != "token" and _TOKEN.fullmatch(name) is not None and "format" not in parameter.schema


def is_size(parameter: Parameter) -> bool:
    name = "_".join(parameter.words)
    named = (
        PAGE_SIZE.fullmatch(name) or PAGE_SIZE.fullmatch(f"{name}s") or name in ("count", "first", "top_k")
    )
    return parameter.is_number and bool(named)


async def turn_pages(calls: Calls, tool: LocalTool, arguments: Json) -> None:
    size = next((each for each in tool.parameters if is_size(each) and each.allows(_SIZE)), None)
    paged = size.put(arguments, _SIZE) if size else arguments
    for parameter in tool.optional:
        if is_token(parameter):
            await _by_token(calls, tool, parameter, paged, _keys(await calls.call(tool, arguments)))
        elif size and parameter.is_number and parameter.words in (("offset",), ("skip",), ("page",)):
            await _by_number(calls, tool, parameter, paged, await calls.call(tool, arguments))


async def _by_token(
    calls: Calls, tool: LocalTool, parameter: Parameter, arguments: Json, known: list[str]
) -> None:
    """`known` are rows that must be on some page."""
    page = first = await calls.call(tool, arguments)
    if not (first.worked and (seen := _keys(first))) or _keys(await calls.call(tool, arguments)) != seen:
        return
    if (token := _token(first, parameter)) is None:
        if await _has_more(calls, tool, parameter, arguments, first, known):
            calls.promise(tool, LEADS_ON, False, first)
        return
    tokens: list[Any] = []
    while token is not None and token not in tokens and len(tokens) < _MOST_PAGES:
        tokens.append(token)
        page = await calls.call(tool, parameter.put(arguments, token))
        rows = _keys(page) if page.worked else []
        # A full last page may rightly have a token for an empty one.
        if len(tokens) == 1 and (rows or not page.worked or len(known) > len(seen)):
            leads_on = bool(set(rows) - set(seen))
            calls.promise(tool, LEADS_ON, leads_on, first, page)
            if not leads_on:
                return
        seen += rows
        token = _token(page, parameter) if rows else None
    if token is None or token in tokens:
        calls.promise(tool, "its pages come to an end", token is None and page.worked, page)
    if token is None and first.rows is not None:
        total = next((value for key, value in _about(first) if _TOTAL.fullmatch(key) and is_number(value)), 0)
        once = len(set(seen)) == len(seen) or len(set(known)) < len(known)
        calls.promise(
            tool,
            "its pages hold every row, and each once",
            once and {*known} <= {*seen} and len(seen) >= total,
        )


async def _has_more(
    calls: Calls, tool: LocalTool, parameter: Parameter, arguments: Json, first: Result, known: list[str]
) -> bool:
    """With no token, the page may be the only one. So there must be a sign of rows beyond it."""
    rows = _keys(first)
    for key, value in _about(first):
        counted = _TOTAL.fullmatch(key) and is_number(value) and value > len(rows)
        if counted or (_MORE.fullmatch(key) and value is True) or (_LAST.fullmatch(key) and value is False):
            return True
    shown = first.markers
    siblings = next(
        (
            calls.things.made_by(each.tool)
            for each in calls.things.all
            if each.markers & shown and not each.tool.overwrites
        ),
        [],
    )
    if len(known) > len(rows) or (not tool.required and any(not each.markers & shown for each in siblings)):
        return True
    last = next((value for key, value in fields(first.items[-1]) if key == "id"), "")
    for guess in dict.fromkeys([str(len(rows)), base64.b64encode(b"%d" % len(rows)).decode(), str(last)]):
        page = await calls.call(tool, parameter.put(arguments, _typed(guess, parameter)))
        if page.worked and first.rows and page.rows and set(_keys(page)) - set(rows):
            return True
    return False


async def _by_number(
    calls: Calls, tool: LocalTool, parameter: Parameter, arguments: Json, usual: Result
) -> None:
    if len(whole := _keys(usual)) < 2 * _SIZE or usual.rows is None:
        return
    # Pages may count from 0 or from 1.
    starts = [(0, 1), (1, 2)] if parameter.words == ("page",) else [(0, _SIZE)]
    joined = [
        [row for number in pair for row in _keys(await calls.call(tool, parameter.put(arguments, number)))]
        for pair in starts
    ]
    if _keys(await calls.call(tool, arguments)) == whole[:_SIZE]:
        calls.promise(tool, f"`{parameter.name}` goes on where a page ended", whole[: 2 * _SIZE] in joined)


def _keys(result: Result) -> list[str]:
    rows = [_NUMBERING.sub("", steady(row)) for row in result.items]
    return [row for row in rows if result.rows is not None or not _IN_TEXT.search(row)]


def _about(result: Result) -> list[tuple[str, Any]]:
    """The fields beside its rows."""
    if not isinstance(result.data, dict):
        return []
    return list(fields({key: value for key, value in result.data.items() if not isinstance(value, list)}))


def _token(result: Result, parameter: Parameter) -> Any:
    if isinstance(result.data, str):
        found = [
            ("next", each) for each in _IN_TEXT.findall(result.data)[-1:] if each not in ("null", "None")
        ]
    else:
        found = [(key, value) for key, value in _about(result) if _NEXT.fullmatch(key.replace("_", ""))]
    # Beside `nextCursor`, even an empty one, `cursor` is this page's own.
    found = [each for each in found if each[0].lower().startswith(("next", "end"))] or found
    tokens = [value for _, value in found if type(value) in (str, int) and value != ""]
    ended = any(
        (_MORE.fullmatch(key) and value is False) or (_LAST.fullmatch(key) and value is True)
        for key, value in _about(result)
    )
    return _typed(tokens[0], parameter) if tokens and not ended else None


def _typed(token: str | int, parameter: Parameter) -> Any:
    with suppress(ValueError):
        return int(token) if parameter.is_number else str(token)
    return token
