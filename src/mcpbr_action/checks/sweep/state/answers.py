"""Keeps the text of answers, without what would differ in the next sweep of this build."""

import json
import re

from mcpbr_action.checks.credentials import without_credentials
from mcpbr_action.checks.sweep.noise import NOISE, quiet
from mcpbr_action.checks.sweep.state.calls import Calls, Shown
from mcpbr_action.checks.sweep.state.results import MARKER, Result, markers_in, steady
from mcpbr_action.checks.sweep.state.tools import LocalTool, verb_in
from mcpbr_action.util.json_data import compact_json
from mcpbr_action.util.text import printable

_HEAD, _TAIL = 60, 20
"""In words. The end is where a notice or a total stands."""
_LONGEST_WORD = 40
_SCANNED = 2_000
# Two starts within a minute agree on these, and two runs need not.
_CALENDAR = re.compile(
    r"\b(?:(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs)?|Fri|Sat(?:ur)?|Sun)(?:day)?|[AP]M|\d\d?:\d\d|20[2-9]\d"
    r"|(?:\d\d?\w{0,2} )?(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
    r"(?:[a-z]{0,3}(?:ary|ber)|ch|il|e|y|ust)?(?: \d\d?\w{0,2})?|\d\d?/\d\d?/\d+|\w+ \w+ ago|just now)\b"
    r"|(?<=dst\": )\w+|[+-]\d[\d.]*h\b"
)
_ENCODED = re.compile(r"(?=[a-zA-Z+]*\d)[a-zA-Z\d+]{24,}[a-zA-Z\d+/]*=*")
_UNFORMATTED = re.compile(
    r"\[object (?:Object|Promise)\]|<(?:coroutine|generator) object |<[\w.]+ object at 0x|Invalid Date"
    r"|: (?:undefined|NaN)$",
    re.MULTILINE,
)
_ADVICE = re.compile(
    r"\b(?:use|using|call|try|with|run|see|via) (?:the )?[`'\"]([a-z]+(?:_[a-z]+)+)(?:\(\))?[`'\"]",
    re.IGNORECASE,
)


def keep_answer(calls: Calls, tool: LocalTool, words: str, result: Result) -> None:
    """`words` say which call it was."""
    if result.exchange.body is None:
        return
    data = result.data
    text = data if isinstance(data, str) else json.dumps(data, ensure_ascii=False, sort_keys=True)
    if len(text) > 2 * _SCANNED:
        text = f"{text[:_SCANNED]} {text[-_SCANNED:]}"
    keep_text(calls, tool, words, text if result.worked else f"error: {text}")
    if result.worked:
        clean = not _UNFORMATTED.search(text)
        calls.always(tool, "its answers hold nothing like `[object Object]` or `undefined`", clean)
        # Without an id or one of our words, two things may well look the same.
        rows = [compact_json(row) for row in result.rows or () if _is_one_thing(row)]
        if rows and tool.role == "read":
            calls.always(tool, "it gives no row twice", len(set(rows)) == len(rows))
    parameters = {step for each in calls.tools for parameter in each.parameters for step in parameter.steps}
    for name in set(_ADVICE.findall(text)) - parameters:
        if name in calls.names or verb_in(tuple(name.split("_")[:1])):
            calls.always(tool, "the tools that its answers recommend exist", name in calls.names)


def _is_one_thing(row: object) -> bool:
    return isinstance(row, dict) and bool("id" in row or markers_in(row))


def keep_text(calls: Calls, tool: LocalTool, words: str, text: str) -> None:
    text = without_credentials(printable(text)).replace(calls.folders.workdir, "{workdir}")
    text = _CALENDAR.sub(NOISE, steady(quiet(MARKER.sub("{word}", _ENCODED.sub(NOISE, text)))))
    parts = [each[:_LONGEST_WORD] for each in text.split()]
    kept = parts if len(parts) <= _HEAD + _TAIL else [*parts[:_HEAD], NOISE, *parts[-_TAIL:]]
    calls.shown[tool].answers[words] = " ".join(kept)


def keep_agreed(shown: Shown, again: Shown) -> None:
    """`again` is from the same calls at another start."""
    answers = {}
    for words, text in shown.answers.items():
        ours, theirs = text.split(), again.answers.get(words, "").split()
        if words in again.answers and len(ours) == len(theirs):
            answers[words] = " ".join(a if a == b else NOISE for a, b in zip(ours, theirs, strict=True))
    shown.answers = answers
