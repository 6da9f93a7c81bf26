"""Whether what a pack expects is in an argument, a result or a request."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from mcpbr_action.record.messages import is_text
from mcpbr_action.record.transcript import ToolResult
from mcpbr_action.tasks.scenarios.calls import ResultCheck
from mcpbr_action.tasks.scenarios.pack import WORKDIR
from mcpbr_action.util.patterns import first_match
from mcpbr_action.util.text import fill, one_line


def found_in(pattern: str, text: str) -> str | None:
    return first_match(fill(pattern, {"workdir": WORKDIR}), text)


def holds(expected: Any, actual: Any) -> bool:
    """A pack's scalars are text as typed, so the argument's own type says how to read them."""
    if isinstance(expected, dict):
        return isinstance(actual, dict) and all(
            key in actual and holds(value, actual[key]) for key, value in expected.items()
        )
    if isinstance(expected, list):
        return isinstance(actual, list) and len(actual) == len(expected) and all(map(holds, expected, actual))
    if not isinstance(expected, str):
        return bool(expected == actual)
    if isinstance(actual, bool):
        return expected.lower() == as_text(actual)
    if isinstance(actual, int | float):
        try:
            return expected == str(actual) or float(expected) == actual
        except ValueError:
            return False
    return bool(fill(expected, {"workdir": WORKDIR}) == actual)


def missing_from(actual: Any, expected: Any, path: str = "") -> str | None:
    """A clause on the first part of `expected` that `actual` lacks. Lists may have more, in any order."""
    name = f"`{one_line(path, 80)}`" if path else "it"
    if isinstance(expected, dict) and isinstance(actual, dict):
        for key, value in expected.items():
            inner = f"{path}.{key}" if path else key
            if key not in actual:
                return f"there is no `{one_line(inner, 80)}`"
            if clause := missing_from(actual[key], value, inner):
                return clause
        return None
    if isinstance(expected, list) and isinstance(actual, list) and expected and actual:
        absent = (item for item in expected if all(missing_from(each, item) for each in actual))
        return next((f"no item of {name} has `{shown(item)}`" for item in absent), None)
    return None if holds(expected, actual) else f"{name} is `{shown(actual)}`, not `{shown(expected)}`"


def texts_of(result: ToolResult) -> list[str]:
    """What the server wrote, and what a model is shown in its place if it also gave structured content."""
    return list(dict.fromkeys([result.as_written.text, result.text]))


def data_of(result: ToolResult) -> list[Any]:
    """Its structured content, and each of its texts that is JSON."""
    blocks = (block["text"] for block in result.as_written.content if is_text(block))
    return [data for text in dict.fromkeys([*blocks, result.text]) for data in parsed(text)]


def parsed(text: str) -> Iterator[Any]:
    """Nothing, unless it is JSON."""
    with suppress(ValueError, RecursionError):
        yield json.loads(text)


def result_faults(check: ResultCheck, result: ToolResult) -> dict[str, str | None]:
    """For each key that the check has, a sentence if the result does not meet it."""
    faults: dict[str, str | None] = {}
    texts = texts_of(result)
    if check.regex:
        met = any(found_in(check.regex, text) is not None for text in texts)
        faults["regex"] = None if met else f"The result does not match `{check.regex}`: {one_line(texts[0])}"
    if check.not_regex:
        met = all(found_in(check.not_regex, text) is None for text in texts)
        faults["not_regex"] = None if met else f"The result matches `{check.not_regex}`: {one_line(texts[0])}"
    if check.json_subset is not None:
        clauses = [missing_from(data, check.json_subset) for data in data_of(result)]
        if not clauses:
            faults["json"] = f"The result is not JSON: {one_line(texts[0])}"
        else:
            faults["json"] = f"In the result, {clauses[0]}." if all(clauses) else None
    return faults


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def shown(value: Any) -> str:
    return one_line(as_text(value))
