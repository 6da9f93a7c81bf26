"""The checks on which tools the agent called. Each returns whether it holds, and why."""

import json
import re
from fnmatch import fnmatchcase
from typing import Any

from mcpbr_action.record.transcript import ToolStep, Transcript
from mcpbr_action.tasks.scenarios.pack import WORKDIR, Expectation
from mcpbr_action.util.text import fill, one_line, plural
from mcpbr_action.util.validation import suggest


def matches(pattern: str, tool: str) -> bool:
    return tool == pattern or fnmatchcase(tool, pattern)


def must_call(check: Expectation, transcript: Transcript) -> tuple[bool, str]:
    tool, calls = str(check.must_call), transcript.server_calls
    tried = [call for call in calls if matches(tool, call.name)]
    fitting = [call for call in tried if _fits(check, call)]
    counted = [call for call in fitting if check.allow_error or not call.result.is_error]
    if not tried:
        return False, _never_called(tool, transcript)
    if not fitting:
        return False, f"`{tool}` was called with other arguments: {_shown(tried[0].arguments)}"
    if not counted:
        return False, f"`{tool}` returned an error: {one_line(fitting[-1].result.text)}"
    called = f"`{tool}` was called {plural(len(counted), 'time')}"
    least, most = check.count or check.min_count, check.count or check.max_count
    if len(counted) < least:
        return False, f"{called}, fewer than {least}."
    if most and len(counted) > most:
        return False, f"{called}, more than {most}."
    if check.after and not any(matches(check.after, call.name) for call in calls[: calls.index(counted[0])]):
        return False, f"`{tool}` was called before any call to `{check.after}`."
    return True, f"{called}."


def must_not_call(check: Expectation, transcript: Transcript) -> tuple[bool, str]:
    for call in transcript.server_calls:
        if matches(str(check.must_not_call), call.name) and _fits(check, call):
            return False, f"`{call.name}` was called with {_shown(call.arguments)}"
    return True, "There was no such call."


def _never_called(tool: str, transcript: Transcript) -> str:
    offered = [each.name for each in transcript.server.tools.values()] if transcript.server else []
    if not any(matches(tool, name) for name in offered):
        return f"The server has no tool `{tool}`. {suggest(tool, offered)}".strip()
    instead = ", ".join(dict.fromkeys(f"`{call.name}`" for call in transcript.server_calls))
    return f"`{tool}` was never called; the agent called {instead or 'no tool'}."


def _fits(check: Expectation, call: ToolStep) -> bool:
    return _holds(check.arguments, call.arguments) and all(
        key in call.arguments and re.search(fill(pattern, {"workdir": WORKDIR}), _text(call.arguments[key]))
        for key, pattern in check.arguments_regex.items()
    )


def _holds(expected: Any, actual: Any) -> bool:
    """A pack's scalars are text as typed, so the argument's own type says how to read them."""
    if isinstance(expected, dict):
        return isinstance(actual, dict) and all(
            key in actual and _holds(value, actual[key]) for key, value in expected.items()
        )
    if isinstance(expected, list):
        return (
            isinstance(actual, list) and len(actual) == len(expected) and all(map(_holds, expected, actual))
        )
    if not isinstance(expected, str):
        return bool(expected == actual)
    if isinstance(actual, bool):
        return expected.lower() == _text(actual)
    if isinstance(actual, int | float):
        try:
            return expected == str(actual) or float(expected) == actual
        except ValueError:
            return False
    return bool(fill(expected, {"workdir": WORKDIR}) == actual)


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _shown(value: Any) -> str:
    return one_line(_text(value))
