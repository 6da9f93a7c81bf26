"""The things that a server is known to hold, and arguments that name one of them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from mcpbr_action.checks.sweep.state.parameters import Parameter, kind_of, words_of
from mcpbr_action.checks.sweep.state.results import MARKER, Result, fields, id_in, markers_in
from mcpbr_action.checks.sweep.state.tools import LocalTool
from mcpbr_action.util.json_data import Json

_MOST_VALUES = 60
_LONGEST_VALUE = 300
_ROWS_LEARNT = 6
_MOST_THINGS = 400
# What else a parameter of each kind can be given, the best first.
_STANDS_FOR = {
    "id": ("id", "name"),
    "name": ("name",),
    "path": ("path",),
    "text": ("text",),
    "query": ("name", "text"),
    "other": (),
}


@dataclass(eq=False)
class Thing:
    tool: LocalTool
    """The one that made it, or first showed it."""
    arguments: Json | None = None
    """With which it was made. None if it was there already."""
    markers: set[str] = field(default_factory=set)
    values: list[tuple[tuple[str, ...], Any]] = field(default_factory=list)
    """Each with the words of its field's name."""

    def learn(self, data: Any) -> None:
        pairs = [("id", id_in(data))] if isinstance(data, str) else islice(fields(data), _MOST_VALUES)
        for key, value in pairs:
            usable = type(value) is int or (isinstance(value, str) and 0 < len(value) <= _LONGEST_VALUE)
            if usable and (pair := (words_of(key), value)) not in self.values:
                self.values.append(pair)

    def value_for(self, parameter: Parameter, *, exactly: bool = False) -> Any:
        """None if it has nothing that fits."""
        ours = [each for each in self.values if _typed(each[1], parameter) is not None]
        found = [value for words, value in ours if words == parameter.words]
        for kind in () if exactly else _STANDS_FOR[parameter.kind]:
            alike = [(words, value) for words, value in ours if kind_of(words) == kind]
            # Its own id is `id` or `note_id`, and not `folder_id`.
            alike.sort(key=lambda each: not self.tool.nouns.issuperset(each[0][:-1]))
            found += [value for _, value in alike]
        if parameter.kind == "query" and not exactly:
            found = [each for each in found if MARKER.fullmatch(str(each))] or sorted(self.markers) or found
        return _typed(found[0], parameter) if found else None


class Things:
    def __init__(self) -> None:
        self.all: list[Thing] = []

    def made_by(self, tool: LocalTool) -> list[Thing]:
        return [each for each in self.all if each.tool is tool and each.arguments is not None]

    def put_last(self, thing: Thing) -> None:
        """So that the next tool takes another, where none can be made."""
        self.all.remove(thing)
        self.all.append(thing)

    def learn(self, tool: LocalTool, result: Result) -> None:
        """A row that has a marker tells more about that thing, such as its id."""
        for row in result.items[:_MOST_VALUES]:
            shown = markers_in(row)
            if owner := next((each for each in self.all if each.markers & shown), None):
                owner.learn(row)
            elif len(self.all) < _MOST_THINGS and sum(each.tool is tool for each in self.all) < _ROWS_LEARNT:
                thing = Thing(tool)
                thing.learn({"name": row} if isinstance(row, str) and result.rows else row)
                self.all += [thing] if thing.values and not shown else []

    def nearest(self, tool: LocalTool) -> Iterator[Thing]:
        """One from each tool, the likeliest to suit `tool` first."""
        wanted = tool.nouns.union(*(each.words for each in tool.required))

        def fit(thing: Thing) -> tuple[int, ...]:
            named = sum(thing.value_for(each, exactly=True) is not None for each in tool.required)
            usable = sum(thing.value_for(each) is not None for each in tool.required)
            ours = thing.arguments is not None
            return usable, len(thing.tool.nouns & tool.nouns), named, len(thing.tool.nouns & wanted), ours

        seen = set()
        for thing in sorted(self.all, key=fit, reverse=True):
            if thing.tool not in seen:
                seen.add(thing.tool)
                yield thing

    def value_for(self, parameter: Parameter, thing: Thing) -> Any:
        """From `thing`, unless the parameter is about another sort, as `project_id` is for a task."""
        sort = set(parameter.words[:-1])
        if thing.value_for(parameter, exactly=True) is None and not sort & thing.tool.nouns:
            thing = next((each for each in self.all if sort & each.tool.nouns), thing)
        return thing.value_for(parameter)


def _typed(value: Any, parameter: Parameter) -> Any:
    if parameter.is_number:
        return int(value) if str(value).isascii() and str(value).isdigit() else None
    return str(value) if parameter.type == "string" else None
