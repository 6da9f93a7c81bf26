"""Writes awkward text, and sees whether it comes back as it was, from a tool or in a file."""

import json
from collections.abc import Iterator

from mcpbr_action.checks.sweep.state.arguments import creating, refers
from mcpbr_action.checks.sweep.state.calls import Calls
from mcpbr_action.checks.sweep.state.creating import remember
from mcpbr_action.checks.sweep.state.files import changed_files, stamps, text_of
from mcpbr_action.checks.sweep.state.parameters import Parameter
from mcpbr_action.checks.sweep.state.results import Result, fields, markers_in
from mcpbr_action.checks.sweep.state.tools import LocalTool
from mcpbr_action.checks.sweep.state.views import view_of
from mcpbr_action.util.json_data import Json

LETTERS = "crème brûlée 蚕豆 🌱"
_PARTS = {
    "its quotes and markup": """she said "it's <b>5 & 6</b>" twice""",
    "its backslashes and signs": r"C:\new\1 costs $& or $$5 at 100%25",
    "its letters from other scripts": LETTERS,
    "its line breaks": "first line\n\n  indented line",
}
_FILLER = "and so on " * 120
_MOST_TEXTS = 2


def text_parameters(tool: LocalTool) -> list[Parameter]:
    free = [each for each in tool.parameters if each.is_free and not refers(tool, each)]
    titles = [each for each in free if each.words == ("title",)]
    return ([each for each in free if each.kind == "text"] or titles)[:_MOST_TEXTS]


def awkward(calls: Calls, parameter: Parameter) -> tuple[str, str, str] | None:
    """The text, and the markers at its start and its end."""
    head, tail = calls.marker(), calls.marker()
    is_title = parameter.kind != "text"
    body = " ".join(part for part in _PARTS.values() if not (is_title and "\n" in part))
    texts = [f"{head} {body} {filler}{tail}" for filler in ([""] if is_title else [_FILLER, ""])]
    fitting = [each for each in texts if len(each) <= parameter.longest]
    return (fitting[0], head, tail) if fitting else None


async def write_texts(calls: Calls, tool: LocalTool) -> None:
    for parameter in text_parameters(tool):
        if (made := awkward(calls, parameter)) is None:
            continue
        text, head, tail = made
        before = await stamps(calls)
        tries = (parameter.put(each, text) for each in creating(calls, tool))
        if (found := await calls.first_to_work(tool, tries)) is None:
            continue
        arguments, written = found
        view = await view_of(calls, remember(calls, tool, arguments, written.data))
        judge_text(calls, tool, parameter, made, [written, *view.results])
        for (reader, _), result in zip(view.reads, view.results, strict=True):
            if head in result.markers:
                calls.shown[reader].unusual = [result.exchange]
        files = {path: held for path, held in (await changed_files(calls, before)).items() if head in held}
        if files:
            whole = any(tail in held for held in files.values())
            calls.promise(tool, f"its file holds all of `{parameter.name}`", whole)
        if tool.overwrites:
            await _overwrite(calls, tool, parameter, arguments, made, list(files))


def judge_text(
    calls: Calls, tool: LocalTool, parameter: Parameter, made: tuple[str, str, str], results: list[Result]
) -> None:
    """`results` begins with the write's. One reader that has it right is enough: others may abridge."""
    text, head, tail = made
    if not (holding := [each for each in results[1:] if head in each.markers]):
        return
    whole = [each for each in holding if tail in each.markers]
    calls.promise(tool, f"`{parameter.name}` is read back to its end", bool(whole))
    for words, part in _PARTS.items():
        if whole and part in text:
            held = any(has(each, part) for each in whole)
            calls.promise(tool, f"`{parameter.name}` is read back with {words}", held, results[0], whole[0])


async def _overwrite(
    calls: Calls,
    tool: LocalTool,
    parameter: Parameter,
    arguments: Json,
    made: tuple[str, str, str],
    paths: list[str],
) -> None:
    """A short text goes where the long one is."""
    short, (_, head, tail) = calls.marker(), made
    thing = next(each for each in reversed(calls.things.all) if each.arguments is arguments)
    before = await view_of(calls, thing)
    if not (written := await calls.call(tool, parameter.put(arguments, short))).worked:
        return
    thing.markers.add(short)
    after = await before.again(calls)
    texts = [held for path in paths if short in (held := await text_of(calls, path))]
    texts += [text for each in after.results if each.worked for text in _texts(each) if short in text]
    # Where the old start is there too, it keeps a history or has added a second thing.
    if texts := [text for text in texts if head not in text]:
        clean = not any(tail in text or "and so on" in text or "\0" in text for text in texts)
        calls.promise(tool, "a shorter text leaves nothing of the one that it replaces", clean, written)
    if head in before.markers:
        calls.promise(tool, "a second write to one place can be read back", short in after.markers)
        calls.promise(
            tool,
            "a second write to one place replaces the first",
            any(
                head in old.markers and head not in new.markers
                for old, new in zip(before.results, after.results, strict=True)
            ),
        )


def has(result: Result, part: str) -> bool:
    # Inside other text, it may be quoted once in the way of JSON or of Python.
    quoted = [json.dumps(part)[1:-1], json.dumps(part, ensure_ascii=False)[1:-1], repr(part)[1:-1]]
    forms = [part, *quoted] if isinstance(result.data, str) and "{" in result.data else [part]
    return any(form in text for text in _texts(result) for form in forms)


def _texts(result: Result) -> Iterator[str]:
    for data in (result.data, result.exchange.result.get("structuredContent")):
        yield from (value for _, value in fields(data) if isinstance(value, str) and markers_in(value))
