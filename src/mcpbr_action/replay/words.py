"""A result as a row of words, and two results word against word, wherever JSON's keys put them."""

import itertools
import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from mcpbr_action.replay import moments

# A mask stands for a secret, and a letter after a backslash is an escape. Neither is a value.
_WORD = re.compile(
    rf"(?P<other>\[redacted(?: \d+)?\]|\\[nrt])|(?P<moment>{moments.PATTERN})"
    r"|(?<![\w+/=])(?:[A-Za-z0-9+/]{4}){2,}+(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)(?![\w=\"'])"
    r"|[-_]{0,3}+[^\W_]++(?:[-_]++[^\W_]*+|(?<=\d)\.\d++[^\W_]*+)*+",
    # Some scripts put no space between a word and an id.
    re.ASCII,
)
_BASE64 = re.compile(r"(?=.*[a-z])(?=.*[A-Z])(?=.*\d)(?:[A-Za-z0-9+/]{4}){5,}")
_JSON_START = re.compile(r'\{\s*"|\[\s*[{"]')
_JSON_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')
_MOST_FALSE_STARTS = 50


@dataclass(frozen=True)
class Word:
    text: str
    label: str
    """The word before it with what lies between, or for the first in a JSON value, its key."""
    after: str
    """The few characters that follow it."""
    is_moment: bool
    start: int
    number: int = 0
    """Its place among the result's words, as they are written."""


def words_of(text: str, key: str = "", numbers: Iterator[int] | None = None) -> Iterator[Word]:
    if _BASE64.fullmatch(text):
        yield Word(text, key, "", False, 0, next(numbers) if numbers else 0)
        return
    previous = None
    for found in _WORD.finditer(text):
        if not found["other"]:
            label = key if previous is None else text[previous : found.start()]
            after, previous = text[found.end() : found.end() + 12], found.start()
            yield Word(
                found[0], label, after, bool(found["moment"]), previous, next(numbers) if numbers else 0
            )


class _Number(str):
    """As it was written."""


@dataclass(frozen=True)
class _Members:
    pairs: list[tuple[str, object]]


@dataclass(frozen=True)
class _Object:
    members: dict[tuple[str, int], list["_Node"]]
    """Each key and value, by the key and how often that has come."""


_Node = Word | _Object | str | list["_Node"]
_DECODER = json.JSONDecoder(
    object_pairs_hook=_Members, parse_int=_Number, parse_float=_Number, parse_constant=_Number
)


class _Unlike(Exception):
    pass


def paired(before: str, now: str) -> list[tuple[Word, Word]] | None:
    """None if they differ in more than their words, and the order of JSON's keys."""
    try:
        return list(_pairs(_text(before, "", itertools.count()), _text(now, "", itertools.count())))
    except (_Unlike, RecursionError):
        return None


def _text(text: str, key: str, numbers: Iterator[int]) -> list[_Node]:
    """Prose, and any JSON that lies in it."""
    nodes: list[_Node] = []
    done = false_starts = 0
    for start in (found.start() for found in _JSON_START.finditer(text)):
        if start < done or false_starts > _MOST_FALSE_STARTS:
            continue
        try:
            data, end = _DECODER.raw_decode(text, start)
        except ValueError:
            false_starts += 1
            continue
        nodes += [_prose(text[done:start], key, numbers), _layout(text[start:end]), _data(data, key, numbers)]
        done = end
    return [*nodes, _prose(text[done:], key, numbers)]


def _prose(text: str, key: str, numbers: Iterator[int]) -> list[_Node]:
    nodes: list[_Node] = []
    done = 0
    for word in words_of(text, key, numbers):
        nodes += [text[done : word.start], word]
        done = word.start + len(word.text)
    return [*nodes, text[done:]]


def _layout(written: str) -> str:
    """Indents and escapes are tokens that the model reads, so a change to them is a change."""
    spaces = len(re.findall(r"\s", _JSON_STRING.sub("", written)))
    return str((spaces, written.count("\\u")))


def _data(data: object, key: str, numbers: Iterator[int]) -> _Node:
    if isinstance(data, _Members):
        members: dict[tuple[str, int], list[_Node]] = {}
        seen: Counter[str] = Counter()
        for name, value in data.pairs:
            seen[name] += 1
            members[name, seen[name]] = [_prose(name, "id", numbers), _data(value, name, numbers)]
        return _Object(members)
    if isinstance(data, list):
        return ["list", *(_data(item, key, numbers) for item in data)]
    if isinstance(data, _Number):
        return ["number", *_prose(data, key, numbers)]
    return ["text", *_text(data, key, numbers)] if isinstance(data, str) else str(data)


def _pairs(before: _Node, now: _Node) -> Iterator[tuple[Word, Word]]:
    if isinstance(before, Word) and isinstance(now, Word):
        yield before, now
    elif isinstance(before, _Object) and isinstance(now, _Object):
        # Keys that only one has may be ids, and are taken in the order in which they are written.
        added = (member for name, member in now.members.items() if name not in before.members)
        others = [now.members.get(name) or next(added, []) for name in before.members]
        yield from _pairs([*before.members.values()], [*others, *added])
    elif isinstance(before, list) and isinstance(now, list) and len(before) == len(now):
        for old, new in zip(before, now, strict=True):
            yield from _pairs(old, new)
    elif not isinstance(before, str) or before != now:
        raise _Unlike
