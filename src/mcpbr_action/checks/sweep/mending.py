"""Changes a reply as a tool's complaint about it suggests."""

import json
import re
from collections.abc import Sequence
from typing import Any

from mcpbr_action.checks.error_wording import BROKEN_CODE, RAW_EXCEPTION
from mcpbr_action.checks.outcomes import said
from mcpbr_action.checks.sweep.markers import plain_values
from mcpbr_action.checks.sweep.noise import holds, marks_of
from mcpbr_action.checks.sweep.replies import USUAL_LISTS, WORD, Replies, item, nouns_of
from mcpbr_action.checks.sweep.session import Attempt
from mcpbr_action.checks.sweep.wishes import Path, by_name, wishes_in
from mcpbr_action.checks.words import plural_of, word_set
from mcpbr_action.util.json_data import Json

_LONGEST = 60_000
_MOST_OBJECTS = 400
_MOST_REPLIES = 4
_DEEPEST = 12
_KEY = re.compile(r"(?:KeyError[:(] ?|: |^)\\?['\"](\w{1,60})\\?['\"]\)?(?:\"?\s*\}|\s*$)", re.MULTILINE)
_UNDEFINED = re.compile(
    r"of (?:undefined|null) \(reading '(\w+)'\)|destructure property '(\w+)'"
    r"|'NoneType' object has no attribute '(\w+)'"
)
_NO_LIST = re.compile(
    r"(\w+)\??(?:\.(?:map|forEach|filter|slice|join|find|some) is not a function| is not iterable)"
)
_NO_TEXT = re.compile(
    r"(\w+)\??\.(?:toLowerCase|toUpperCase|trim|split|replace|substring|startsWith) is not a f"
)
OWN_OUTPUT = re.compile(r"output validation (?!.*no structured)", re.IGNORECASE)
_NOT_THERE = re.compile(r"not (?:be )?f[io]u?nd|\bno \w+|does not exist|unknown|invalid", re.IGNORECASE)
_OF_LISTS = ("map", "forEach", "filter", "slice", "join", "length", "find", "some", "reduce", "sort", "0")
_OF_TEXT = word_set("toLowerCase toUpperCase trim split replace substring toString lower strip")
_WANTS_OBJECT = re.compile(
    r"string indices|list indices|'(?:str|int|list)' object (?:has no attribute '(?:get|items)'|is not sub)"
)
_WANTS_TEXT = re.compile(
    r"expected str|'(?:int|dict)' object has no attribute|concatenate str|unhashable type"
)
_WANTS_NUMBER = re.compile(
    r"format code|unsupported operand|not supported between|invalid literal|toFixed|convert str"
)
_USUAL_OBJECTS = ("user", "owner", "author", "meta", "metadata", "extra", "fields", "attributes", "result")


def blames_the_reply(complaint: str, arguments: Json) -> bool:
    """It misses something that the real API may well give."""
    complaint = complaint[:_LONGEST]
    judged = WORD in complaint or _sought(complaint, arguments)
    if judged and not RAW_EXCEPTION.search(complaint) and not BROKEN_CODE.search(complaint):
        return True
    return bool(_UNDEFINED.search(complaint) or OWN_OUTPUT.search(complaint) or wishes_in(complaint))


def _sought(complaint: str, arguments: Json) -> list[Any]:
    """The values of arguments that the tool says it did not find."""
    values = dict(plain_values(arguments))
    marks = marks_of(arguments) if _NOT_THERE.search(complaint) else {}
    return [values[name] for name, mark in marks.items() if holds(complaint, mark)]


class Mender:
    """It remembers the last key that it added, since a complaint about a type seldom names the key."""

    def __init__(self, words: Sequence[str], arguments: Json) -> None:
        self._arguments = arguments
        self._words = words
        self._last = ""

    def mend(self, replies: Replies, attempt: Attempt, *, stubborn: bool) -> Replies:
        """The last, or all if the complaint is `stubborn`. With nothing to try, it returns `replies`."""
        asked = {
            request.endpoint: request for request in attempt.requests[-_MOST_REPLIES if stubborn else -1 :]
        }
        for request in asked.values():
            self._words = list(dict.fromkeys([*self._words, *nouns_of(request)[-2:]]))
            body = self._mended(replies.copy_of(request), said(attempt.exchange), stubborn)
            replies = replies if body == replies.body(request) else replies.with_body(request, body)
        return replies

    def _mended(self, body: Any, complaint: str, stubborn: bool) -> Any:
        """`body` is changed in place, and may be returned as it was."""
        complaint = complaint[:_LONGEST]
        if wishes := wishes_in(complaint):
            # If it had no effect, the path was into a part of the reply, or into a result made from it.
            for path, value in wishes:
                if not stubborn:
                    body = _put(body, path[:_DEEPEST], value)
                elif path and isinstance(path[-1], str):
                    for anew in (False, True):
                        _set_everywhere(body, path[-1], value, anew=anew)
        elif found := _UNDEFINED.search(complaint):
            self._add_parents(body, found[1] or found[2] or found[3])
        elif found := _NO_LIST.search(complaint):
            _set_everywhere(body, found[1], [item()], anew=False)
        elif found := _NO_TEXT.search(complaint):
            _set_everywhere(body, found[1], WORD, anew=False)
        elif sought := _sought(complaint, self._arguments):
            _add_to_lists(body, sought)
        elif found := _KEY.search(complaint):
            self._last = found[1]
            _set_everywhere(body, self._last, by_name(self._last), anew=True)
        elif _WANTS_OBJECT.search(complaint):
            listed = "list indices" in complaint or "'list' object" in complaint
            key = self._last or ("data" if listed else "status")
            was_list = any(isinstance(each.get(key), list) for each in _objects(body))
            _set_everywhere(body, key, [item()] if was_list and not listed else item(), anew=False)
        elif _WANTS_NUMBER.search(complaint):
            _set_everywhere(body, self._last, 1, anew=False)
        elif _WANTS_TEXT.search(complaint):
            _set_everywhere(
                body, self._last or "id", [WORD] if "sequence item" in complaint else "7", anew=False
            )
        elif isinstance(body, dict):
            # It may have looked under a word of its own, and found nothing.
            found_there = {name: item() | {"results": [item()], "items": [item()]} for name in self._words}
            body = found_there | body
        return body

    def _add_parents(self, body: Any, wanted: str) -> None:
        """JavaScript names what it read, and not what was missing. So every likely parent is added."""
        objects = _objects(body)
        if wanted in _OF_TEXT:
            added: Json = dict.fromkeys((*self._words, "type", "state", "body", "content", "message"), WORD)
        elif wanted in _OF_LISTS:
            added = {name: [item()] for name in (*map(plural_of, self._words), *USUAL_LISTS)}
        else:
            added = {name: item() | {wanted: by_name(wanted)} for name in (*self._words, *_USUAL_OBJECTS)}
        # One level at a time, or the reply would multiply.
        for each in objects[:12]:
            for name, value in added.items():
                each.setdefault(name, json.loads(json.dumps(value)))


def _objects(body: Any) -> list[Json]:
    """The outermost first."""
    waiting = [body]
    for each in waiting:
        if len(waiting) < _MOST_OBJECTS:
            inner = each.values() if isinstance(each, dict) else each if isinstance(each, list) else ()
            waiting += [value for value in inner if isinstance(value, dict | list)]
    return [each for each in waiting if isinstance(each, dict)]


def _set_everywhere(body: Any, key: str, value: Any, *, anew: bool) -> None:
    for each in _objects(body):
        if (key not in each) == anew:
            each[key] = json.loads(json.dumps(value))


def _add_to_lists(body: Any, values: list[Any]) -> None:
    """Each outer list of records gets one that goes by each value."""
    for each in body.values() if isinstance(body, dict) else [body]:
        if isinstance(each, list) and len(each) == 1 and isinstance(each[0], dict):
            each += [each[0] | dict.fromkeys(("id", "name", "key", "title"), value) for value in values]


def _put(body: Any, path: Path, value: Any) -> Any:
    if not path:
        return value
    step, rest = path[0], path[1:]
    if isinstance(step, int):
        first = body[0] if isinstance(body, list) and body else None
        return [_put(first, rest, value)]
    holder = body if isinstance(body, dict) else {}
    holder[step] = _put(holder.get(step), rest, value)
    return holder
