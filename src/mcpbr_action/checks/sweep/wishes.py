"""What a validation error of Zod or pydantic asks for: a value that would do, at each path."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from mcpbr_action.checks.sweep.replies import ADDRESS, MOMENT, WORD, item
from mcpbr_action.checks.words import split, stem
from mcpbr_action.util.json_data import Json

Path = Sequence[str | int]

_MOST = 300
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
    r"(?<![\w.\[\]])([\w.\[\]]*): (Required|(?:Invalid input: e|E)xpected \w+, received|Invalid \w+[^,\n]*)"
)
_PATH_LAST = re.compile(
    r"(Required|xpected \w+, received \w+|xpected (?:one of )?\"[^\"\n]*\"\S*)\s+(?:→ )?at ([\w.\[\]]+)"
)
_PYDANTIC = re.compile(r"^(\S+)\n  (.*?) \[type=(\w+)", re.MULTILINE)
_PYDANTIC_KINDS = {"int": "number", "float": "number", "bool": "boolean", "list": "array"} | dict.fromkeys(
    ("dict", "model", "dataclass"), "object"
)


def wishes_in(complaint: str) -> list[tuple[Path, Any]]:
    return (list(_zod(complaint)) or _tree(complaint) or [*_lines(complaint), *_pydantic(complaint)])[:_MOST]


def by_name(key: str) -> Any:
    words = split(key) or [""]
    if words[-1] in ("date", "at", "time", "timestamp", "created", "updated"):
        return MOMENT
    if words[-1] in ("count", "total", "size", "number"):
        return 1
    return [item()] if stem(words[-1]) != words[-1] and words[-1] != "status" else WORD


def _of_kind(kind: str, path: Path) -> Any:
    if quoted := re.match(r"['\"]([^'\"]*)", kind):
        return quoted[1]
    named = by_name(str(path[-1])) if path else WORD
    agrees = bool(path) and split(str(path[-1]))[-1:] in (["valid"], ["ok"], ["success"], ["active"])
    # A list at the top is what the tool is about. One further in only has to be there.
    values = {"number": 1, "int": 1, "integer": 1, "boolean": agrees, "null": None, "date": MOMENT}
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
        if message.strip() == "Invalid input":  # Of a union, which does not say what it takes.
            path = _steps(dotted)
            yield path, [] if path and isinstance(by_name(str(path[-1])), list) else WORD
        elif kind or message == "Required":
            yield _steps(dotted), _of_kind(kind[1] or kind[2] if kind else "string", _steps(dotted))


def _pydantic(complaint: str) -> Iterator[tuple[Path, Any]]:
    for dotted, message, code in _PYDANTIC.findall(complaint):
        kind = code.partition("_")[0]
        choice = message.partition("should be ")[2] if kind in ("enum", "literal") else ""
        yield _steps(dotted), _of_kind(choice or _PYDANTIC_KINDS.get(kind, kind), _steps(dotted))


def _tree(complaint: str) -> list[tuple[Path, Any]]:
    """Zod can also nest its messages as the data is nested, or give them by field."""

    def walk(node: Json, path: Path) -> Iterator[tuple[Path, Any]]:
        yield from (
            (path, value)
            for message in node["errors"]
            for _, value in _lines(f"{path[-1] if path else ''}: {message}")
        )
        for key, inner in node.get("properties", {}).items():
            yield from walk(inner, [*path, key])
        for inner in filter(None, node.get("items", [])):
            yield from walk(inner, [*path, 0])

    with suppress(ValueError, RecursionError, TypeError, LookupError, AttributeError):
        top = json.loads(complaint)
        flat = {key: {"errors": errors} for key, errors in top.get("fieldErrors", {}).items()}
        return list(walk({"errors": [], "properties": flat} if flat else top, []))
    return []
