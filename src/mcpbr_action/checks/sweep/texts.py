"""Texts that servers are known to mangle on the way to an API, and how to tell that one arrived."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from mcpbr_action.checks.sweep.markers import WORD_MARK, Markers
from mcpbr_action.checks.sweep.noise import LETTERS, holds_letters
from mcpbr_action.checks.tool_effects import name_words
from mcpbr_action.checks.words import word_set
from mcpbr_action.util.json_data import Json

_END = "lastword"
_AWKWARD = f' {LETTERS} "it\'s" <b> & 5% + $1 \\ #x\n{_END}'
_LONG = " and so on" * 600 + f" {_END}"
_BODIES = word_set("body text content description")
_PROSE = _BODIES | word_set("title message comment query q summary note notes subject")
_NOON = "T12:00:00Z"
_DIGITS = 12
Arrivals = Mapping[str, Sequence[str]]
Judge = Callable[[str, str, str], Iterator[tuple[str, bool]]]
"""It is given an argument's name, its usual value, and all the text of the requests."""


@dataclass(frozen=True)
class TextTrial:
    label: str
    texts: dict[str, str]
    judge: Judge

    def judged(self, usual: Json, sent: str) -> Iterator[tuple[str, bool]]:
        """Each promise that the requests decide, and whether it held."""
        for name in self.texts:
            yield from self.judge(name, usual[name], sent)


def prose(values: Json, arrives: Arrivals, markers: Markers, room: int = 2 * len(_AWKWARD)) -> dict[str, str]:
    """The arguments for a person's words, which go into a body or a query."""
    return {
        name: value
        for name, value in _words(values, markers, room).items()
        if _PROSE.intersection(name_words(name)[-1:])
        and any(place.startswith(("body", "query")) for place in arrives.get(name, ()))
    }


def text_trials(values: Json, arrives: Arrivals, markers: Markers) -> Iterator[TextTrial]:
    """A text has its mark at both ends, since a converter of markup may spread it over several fields."""
    short = prose(values, arrives, markers)
    yield TextTrial(
        "with quotes and line breaks",
        {name: mark + _AWKWARD + mark for name, mark in short.items()},
        _is_whole,
    )
    long = {
        name: mark + _LONG + mark
        for name, mark in prose(values, arrives, markers, len(_LONG) + len(_AWKWARD)).items()
        if _BODIES.intersection(name_words(name)[-1:]) and all(map(_is_a_body, arrives[name]))
    }
    yield TextTrial("with a long text", dict(list(long.items())[:1]), _is_uncut)
    numeric = {
        name: _as_number(mark)
        for name, mark in _words(values, markers, 2 * _DIGITS).items()
        if arrives.get(name)
    }
    yield TextTrial("with texts that look like numbers", numeric, _is_still_text)
    times = {
        name: value.replace("Z", "+05:30")
        for name, value in values.items()
        if isinstance(value, str) and value.endswith(_NOON) and arrives.get(name)
    }
    yield TextTrial("with times in another zone", times, _is_the_same_moment)


def _words(values: Json, markers: Markers, room: int) -> dict[str, str]:
    return {
        name: value
        for name, value in values.items()
        if isinstance(value, str) and WORD_MARK.fullmatch(value) and markers.is_free_text(name, room)
    }


def _is_a_body(place: str) -> bool:
    return place.startswith("body")


def _as_number(mark: str) -> str:
    """With a zero at each end, which a number would lose."""
    return f"0{int(mark[2:], 16) + 10**_DIGITS}.50"


def _is_whole(name: str, mark: str, sent: str) -> Iterator[tuple[str, bool]]:
    if mark in sent:
        yield (
            f"it sends the accents and Chinese of `{name}` as they are",
            holds_letters(sent, after=f"{mark} "),
        )
        yield f"it sends `{name}` to its end", _END + mark in sent


def _is_uncut(name: str, mark: str, sent: str) -> Iterator[tuple[str, bool]]:
    if mark in sent:
        yield f"it sends a long `{name}` to its end", _END + mark in sent


def _is_still_text(name: str, mark: str, sent: str) -> Iterator[tuple[str, bool]]:
    if (text := _as_number(mark))[1 : 1 + _DIGITS] in sent:
        yield f"it sends `{name}` as given when that looks like a number", text in sent


def _is_the_same_moment(name: str, usual: str, sent: str) -> Iterator[tuple[str, bool]]:
    """A time of day with no zone is not judged, since another field may name one."""
    if found := re.search(rf"{usual[:10]}T(\d\d:\d\d)[:\d.]*(Z|[-+ ]\d\d:?\d\d)", sent):
        moment = found[1] + found[2].replace(":", "").replace("Z", "+0000")
        yield f"it keeps the time zone of `{name}`", moment in ("12:00+0530", "06:30+0000")
