"""Changes a reply as a tool's complaint about it suggests: Zod's, pydantic's, or an exception's."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from mcpbr_action.checks.sweep.replies import ADDRESS, MOMENT, WORD, item
from mcpbr_action.checks.words import split, stem
from mcpbr_action.util.json_data import Json

Path = Sequence[str | int]

_LONGEST = 60_000
_MOST_OBJECTS = 400
_DEEPEST = 12
_FORMATS = {
    "url": ADDRESS,
    "email": "example@example.invalid",
    "datetime": MOMENT,
    "date": MOMENT[:10],
    "uuid": "00000000-0000-4000-8000-000000000007",
}
_ISSUES = re.compile(r'\[\s*\{\s*"')
# Validation issues that a server has turned into lines, with the path before or after the message.
_PATH_FIRST = re.compile(
    r"([\w.\[\]]*): (Required|(?:Invalid input: e|E)xpected \w+, received|Invalid \w+[^,\n]*)"
)
_PATH_LAST = re.compile(
    r"(Required|(?:Invalid input: e|E)xpected \w+, received \w+)\s+(?:→ )?at ([\w.\[\]]+)"
)
_PYDANTIC = re.compile(r"^(\S+)\n  (.*?) \[type=(\w+)", re.MULTILINE)
_PYDANTIC_KINDS = {"int": "number", "float": "number", "bool": "boolean", "list": "array"} | dict.fromkeys(
    ("dict", "model", "dataclass"), "object"
)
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
_OF_LISTS = ("map", "forEach", "filter", "slice", "join", "length", "find", "some", "reduce", "sort", "0")
_OF_TEXT = (
    "toLowerCase",
    "toUpperCase",
    "trim",
    "split",
    "replace",
    "substring",
    "toString",
    "lower",
    "strip",
)
_WANTS_OBJECT = re.compile(
    r"string indices|list indices|'(?:str|int|list)' object (?:has no attribute '(?:get|items)'|is not sub)"
)
_WANTS_TEXT = re.compile(
    r"expected str|'(?:int|dict)' object has no attribute|concatenate str|unhashable type"
)
_WANTS_NUMBER = re.compile(
    r"format code|unsupported operand|not supported between|invalid literal|toFixed|convert str"
)
_USUAL_OBJECTS = (
    "user",
    "owner",
    "author",
    "meta",
    "metadata",
    "fields",
    "attributes",
    "properties",
    "result",
)
_USUAL_LISTS = ("labels", "tags", "entries", "nodes", "edges", "hits", "rows", "value", "choices", "content")


def blames_the_reply(complaint: str) -> bool:
    """It misses something that the real API may well give."""
    complaint = complaint[:_LONGEST]
    wishes = [*_zod(complaint), *_lines(complaint), *_pydantic(complaint)]
    return bool(_UNDEFINED.search(complaint) or (wishes and "output validation" not in complaint.lower()))


class Mender:
    """It remembers the last key that it added, since a complaint about a type seldom names the key."""

    def __init__(self, words: Sequence[str]) -> None:
        self._words = words
        self._last = ""

    def mended(self, body: Any, complaint: str) -> Any:
        """`body` is changed in place, and may be returned as it was."""
        complaint = complaint[:_LONGEST]
        if wishes := [*_zod(complaint), *_lines(complaint), *_pydantic(complaint)]:
            for path, value in wishes:
                body = _put(body, path[:_DEEPEST], value)
        elif found := _UNDEFINED.search(complaint):
            self._add_parents(body, found[1] or found[2] or found[3])
        elif found := _NO_LIST.search(complaint):
            _set_everywhere(body, found[1], [item()], anew=False)
        elif found := _NO_TEXT.search(complaint):
            _set_everywhere(body, found[1], WORD, anew=False)
        elif found := _KEY.search(complaint):
            self._last = found[1]
            _set_everywhere(body, self._last, _by_name(self._last), anew=True)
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
        return body

    def _add_parents(self, body: Any, wanted: str) -> None:
        """JavaScript names what it read, and not what was missing. So every likely parent is added."""
        objects = _objects(body)
        if wanted in _OF_TEXT:
            added: Json = dict.fromkeys((*self._words, "type", "state", "body", "content", "message"), WORD)
        elif wanted in _OF_LISTS:
            plurals = [word if stem(word) != word else f"{word}s" for word in self._words]
            added = {name: [item()] for name in (*plurals, *_USUAL_LISTS)}
        else:
            added = {name: item() | {wanted: _by_name(wanted)} for name in (*self._words, *_USUAL_OBJECTS)}
        # One level at a time, or the reply would multiply.
        for each in objects[:12]:
            for name, value in added.items():
                each.setdefault(name, json.loads(json.dumps(value)))


def _by_name(key: str) -> Any:
    words = split(key) or [""]
    if words[-1] in ("date", "at", "time", "timestamp", "created", "updated"):
        return MOMENT
    if words[-1] in ("count", "total", "size", "number"):
        return 1
    return [item()] if stem(words[-1]) != words[-1] and words[-1] != "status" else WORD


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


def _of_kind(kind: str, path: Path) -> Any:
    if quoted := re.match(r"['\"]([^'\"]*)", kind):
        return quoted[1]
    named = _by_name(str(path[-1])) if path else WORD
    # A list at the top is what the tool is about. One further in only has to be there.
    values = {"number": 1, "int": 1, "integer": 1, "boolean": False, "null": None, "date": MOMENT}
    values |= {"array": [] if path else [item()], "object": {}, "record": {}}  # type: ignore[dict-item]
    return values.get(kind, _FORMATS.get(kind, named if named == MOMENT else WORD))


def _steps(dotted: str) -> Path:
    return [int(step) if step.isdecimal() else step for step in re.findall(r"[^.\[\]]{1,80}", dotted)]


def _zod(complaint: str) -> Iterator[tuple[Path, Any]]:
    # The issues may be quoted inside other JSON.
    for text in (complaint, complaint.replace("\\n", "\n").replace('\\"', '"')):
        if found := _ISSUES.search(text):
            with suppress(ValueError, RecursionError, TypeError, LookupError, AttributeError):
                yield from list(_issues(json.JSONDecoder().raw_decode(text, found.start())[0], []))
                return


def _issues(issues: list[Json], above: Path) -> Iterator[tuple[Path, Any]]:
    for issue in issues:
        path = [*above, *(step if isinstance(step, int) else str(step) for step in issue["path"])]
        if issue.get("unionErrors"):
            yield from _issues(issue["unionErrors"][0]["issues"], [])
        elif issue.get("errors"):
            yield from _issues(issue["errors"][0], path)
        elif choices := issue.get("options") or issue.get("values"):
            yield path, choices[0]
        elif issue.get("code") == "invalid_literal":
            yield path, issue["expected"]
        elif kind := issue.get("expected") or issue.get("validation") or issue.get("format"):
            yield path, _of_kind(str(kind), path)
        elif issue.get("code") == "too_small" and "array" in (issue.get("type"), issue.get("origin")):
            yield path, [item()]


def _lines(complaint: str) -> Iterator[tuple[Path, Any]]:
    after = [(path, message) for message, path in _PATH_LAST.findall(complaint)]
    for dotted, message in after or _PATH_FIRST.findall(complaint):
        kind = re.search(
            r"xpected (?:one of )?(['\"]?[\w-]+)|^Invalid (url|email|datetime|uuid|date)", message
        )
        if kind or message == "Required":
            yield _steps(dotted), _of_kind(kind[1] or kind[2] if kind else "string", _steps(dotted))


def _pydantic(complaint: str) -> Iterator[tuple[Path, Any]]:
    for dotted, message, code in _PYDANTIC.findall(complaint):
        kind = code.partition("_")[0]
        choice = message.partition("should be ")[2] if kind in ("enum", "literal") else ""
        yield _steps(dotted), _of_kind(choice or _PYDANTIC_KINDS.get(kind, kind), _steps(dotted))
