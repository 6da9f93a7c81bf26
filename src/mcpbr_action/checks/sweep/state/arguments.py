"""Arguments that make a new thing, or that name a known one. The likeliest come first."""

import posixpath
from collections.abc import Iterator
from itertools import islice

from mcpbr_action.checks.sweep.state.calls import Calls
from mcpbr_action.checks.sweep.state.parameters import Parameter
from mcpbr_action.checks.sweep.state.results import MARKER
from mcpbr_action.checks.sweep.state.things import Thing
from mcpbr_action.checks.sweep.state.tools import LocalTool
from mcpbr_action.checks.words import word_set
from mcpbr_action.util.json_data import Json

_SORTS_TRIED = 3
_FOLDERS = word_set("dir directory folder mkdir")
_ROOTS = word_set("repo repository root project workspace cwd vault base")
_NEW = word_set("new destination dest to target")
MORE_LINES = "\nsecond line\nthird line\nfourth line"
"""So that options which pick lines of a file have an effect."""
_TABLE = "quince_beds"


def refers(tool: LocalTool, parameter: Parameter) -> bool:
    """For a tool that creates: it names something that must be there already."""
    if parameter.kind == "id":
        return len(parameter.words) > 1
    sort = set(parameter.words[:-1])
    return parameter.kind == "name" and (parameter.words in (("from",), ("to",)) or bool(sort - tool.nouns))


def creating(calls: Calls, tool: LocalTool) -> Iterator[Json]:
    """With every free text filled in, and then with only what is required."""
    plain = calls.plain_arguments(tool)
    parents = list(islice(calls.things.nearest(tool), _SORTS_TRIED))
    if not any(refers(tool, each) for each in tool.required):
        parents = []
    extras = [each for each in tool.optional if each.is_free and each.kind in ("name", "text", "other")]
    extras = [each for each in extras if not refers(tool, each)]
    for parent in [*parents, None]:
        for chosen, relative in (
            ([*tool.required, *extras], False),
            (tool.required, False),
            (tool.required, True),
        ):
            if relative and not any(each.kind == "path" for each in chosen):
                continue
            if chosen is tool.required and not relative and not extras:
                continue
            arguments = plain[0]
            for each in chosen:
                known = _reference(calls, each, parent) if parent and refers(tool, each) else None
                value = fresh(calls, tool, each, relative=relative) if known is None else known
                arguments = arguments if value is None else each.put(arguments, value)
            yield arguments
    yield from plain


def naming(calls: Calls, tool: LocalTool, thing: Thing) -> Iterator[Json]:
    """For a tool that reads, changes or deletes `thing`."""
    chosen = selectors(tool)
    # A server that took only a relative path for it wants one for its new place too.
    relative = any(
        each.kind == "path" and MARKER.match(str(each.value_in(thing.arguments or {})))
        for each in thing.tool.required
    )
    for plain in calls.plain_arguments(tool)[:1]:
        for in_folder in (False, True):
            arguments = plain
            for each in chosen:
                value = calls.things.value_for(each, thing)
                if each.is_sql:
                    value = _statement(calls, tool)
                elif _is_root(each):
                    value = None
                elif tool.role == "update" and is_new(tool, each):
                    value = fresh(calls, tool, each, relative=relative)
                elif in_folder and each.kind == "path" and value:
                    value = posixpath.dirname(value) or "."
                elif in_folder and each.words == ("pattern",) and value:
                    value = f"*{value}*"
                arguments = arguments if value is None else each.put(arguments, value)
            yield arguments


def selectors(tool: LocalTool) -> list[Parameter]:
    """What is required, and else the optional parameter that picks one thing."""
    picks = [each for each in tool.optional if each.kind == "id" and tool.nouns.issuperset(each.words[:-1])]
    lists = tool.role == "read" and not tool.opens_one
    return tool.required or ([] if lists else picks[:1])


def names_one(parameter: Parameter) -> bool:
    """A folder that the whole server works in names no single thing."""
    return parameter.kind in ("id", "name", "path") and not _is_root(parameter)


def _is_root(parameter: Parameter) -> bool:
    return parameter.kind == "path" and not _ROOTS.isdisjoint(parameter.words)


def is_new(tool: LocalTool, parameter: Parameter) -> bool:
    """For a tool that updates: it holds what is to be, and does not pick the thing."""
    if _NEW.intersection(parameter.words):
        return True
    has_id = any(each.kind == "id" for each in selectors(tool))
    renames = parameter.kind == "name" and has_id
    return "old" not in parameter.words and (parameter.kind == "text" or renames)


def fresh(calls: Calls, tool: LocalTool, parameter: Parameter, *, relative: bool = False) -> str | None:
    """A value with a new marker, if the parameter takes one."""
    if parameter.is_sql:
        return _statement(calls, tool)
    if not parameter.is_free or _is_root(parameter):
        return None
    if parameter.words in (("content",), ("body",)) and any(each.kind == "path" for each in tool.required):
        return calls.marker() + MORE_LINES
    if parameter.kind != "path":
        return calls.marker()
    name = calls.marker() + ("" if _FOLDERS & {*tool.nouns, tool.verb, *parameter.words} else ".md")
    folders = calls.folders
    return name if relative else f"{folders.roots[0] if folders.roots else folders.workdir}/{name}"


def _reference(calls: Calls, parameter: Parameter, parent: Thing) -> object:
    if parameter.words == ("to",):
        parent = next((each for each in calls.things.made_by(parent.tool) if each is not parent), parent)
    return calls.things.value_for(parameter, parent)


def _statement(calls: Calls, tool: LocalTool) -> str:
    if tool.role == "read":
        return f"SELECT * FROM {_TABLE}"
    if "table" in tool.nouns:
        return f"CREATE TABLE IF NOT EXISTS {_TABLE} (body TEXT)"
    return f"INSERT INTO {_TABLE} (body) VALUES ('{calls.marker()}')"
