"""Replaces passages of a text, and adds to one."""

from itertools import islice

from mcpbr_action.checks.sweep.state.arguments import creating, names_one, naming
from mcpbr_action.checks.sweep.state.calls import Calls
from mcpbr_action.checks.sweep.state.creating import remember
from mcpbr_action.checks.sweep.state.parameters import Parameter
from mcpbr_action.checks.sweep.state.results import fields
from mcpbr_action.checks.sweep.state.texts import awkward, has, judge_text, text_parameters
from mcpbr_action.checks.sweep.state.things import Thing
from mcpbr_action.checks.sweep.state.tools import LocalTool
from mcpbr_action.checks.sweep.state.views import View, view_of
from mcpbr_action.checks.words import word_set

_OLD = word_set("old search find original pattern match")
_NEW = word_set("new replace replacement")
_SORTS_TRIED = 3
_LINES = 4


async def replace_passages(calls: Calls, tool: LocalTool) -> None:
    free = [each for each in tool.parameters if each.is_free and not names_one(each)]
    old = next((each for each in free if _OLD.intersection(each.words)), None)
    new = next((each for each in free if _NEW.intersection(each.words) and each is not old), None)
    if not (old and new and (found := await _document(calls, tool))):
        return
    thing, view, lines = found
    usual = next(naming(calls, tool, thing))
    for words, passage, rest in (
        ("a line", lines[-1:], lines[:-1]),
        ("several lines", lines[:2], lines[2:-1]),
    ):
        word = calls.marker()
        result = await calls.call(tool, new.put(old.put(usual, "\n".join(passage)), word))
        holding = [each for each in (await view.again(calls)).results if word in each.markers]
        calls.promise(tool, f"it replaces {words}", result.worked and bool(holding))
        if not holding:
            return
        kept = any(all(has(each, line) for line in rest) for each in holding)
        calls.always(tool, "it leaves the rest of the text alone", kept)
    if new.kind != "text" and (made := awkward(calls, new)):
        written = await calls.call(tool, new.put(old.put(usual, word), made[0]))
        judge_text(calls, tool, new, made, [written, *(await view.again(calls)).results])


async def add_passage(calls: Calls, tool: LocalTool) -> None:
    texts = text_parameters(tool)
    if tool.verb not in ("append", "prepend") or not texts or not (found := await _document(calls, tool)):
        return
    thing, view, lines = found
    word = calls.marker()
    if (await calls.call(tool, texts[0].put(next(naming(calls, tool, thing)), word))).worked:
        holding = [each for each in (await view.again(calls)).results if word in each.markers]
        calls.promise(tool, "what it adds can be read back", bool(holding))
        if holding:
            kept = any(all(has(each, line) for line in lines) for each in holding)
            calls.promise(tool, "it keeps the text that was there", kept)


async def _document(calls: Calls, tool: LocalTool) -> tuple[Thing, View, list[str]] | None:
    """A text that some tool shows, and its lines. It is one of ours where one can be made."""
    sorts = list(islice(calls.things.nearest(tool), _SORTS_TRIED))
    for maker in [each.tool for each in sorts if each.markers and each.tool is not tool]:
        for body in [each for each in text_parameters(maker) if each.kind == "text"][:1]:
            lines = [f"row of {calls.marker()}" for _ in range(_LINES)]
            if made := await _make(calls, maker, body, lines):
                return made, await view_of(calls, made), lines
    for thing in [*sorts[:1], Thing(tool)]:
        view = await view_of(calls, thing)
        for text in (
            value for each in view.results for _, value in fields(each.data) if isinstance(value, str)
        ):
            lines = text.splitlines()[:_LINES]
            if len(lines) >= _LINES - 1 and all(line.strip() and text.count(line) == 1 for line in lines):
                return thing, view, lines
    return None


async def _make(calls: Calls, maker: LocalTool, body: Parameter, lines: list[str]) -> Thing | None:
    tries = (body.put(each, "\n".join(lines)) for each in creating(calls, maker))
    found = await calls.first_to_work(maker, tries)
    return remember(calls, maker, found[0], found[1].data) if found else None
