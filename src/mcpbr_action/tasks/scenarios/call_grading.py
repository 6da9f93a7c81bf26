"""A call of a series with the saved values in their places, its scorecard, and what it saves."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from mcpbr_action.checks.call_failure import call_failed
from mcpbr_action.checks.probe.given_arguments import typed
from mcpbr_action.config.documents import Unquoted
from mcpbr_action.record.sent_request import SentRequest
from mcpbr_action.record.server_info import Tool
from mcpbr_action.record.transcript import ToolResult, ToolStep
from mcpbr_action.record.trial import Score
from mcpbr_action.tasks.scenarios import matching
from mcpbr_action.tasks.scenarios.calls import Call, CallExpectation
from mcpbr_action.tasks.scenarios.pack import WORKDIR
from mcpbr_action.tasks.scenarios.series import PLACEHOLDER, Step
from mcpbr_action.tasks.task import Grade
from mcpbr_action.upstream.by_hand import is_named
from mcpbr_action.util.json_data import Json
from mcpbr_action.util.masks import Masks
from mcpbr_action.util.patterns import first_group
from mcpbr_action.util.text import fill, first_few, one_line
from mcpbr_action.util.validation import suggest


@dataclass
class Grader:
    """For one play of a series."""

    saved: dict[str, Any] = field(default_factory=dict)
    """With their secrets, which a restarted server would mask differently."""

    def obstacle(self, step: Step, tools: Sequence[Tool]) -> Grade | None:
        """Why the call cannot be made. A tool that is gone must not meet `is_error: true`."""
        call, names = step.call, [tool.name for tool in tools]
        if call.tool not in names:
            reason = f"The server has no tool `{one_line(call.tool, 80)}`. {suggest(call.tool, names)}"
        elif lacking := next((name for name in step.needs if name not in self.saved), None):
            reason = f"It needs `{{{lacking}}}`, which `{step.needs[lacking]}` did not save."
        else:
            return None
        self.forget(call)
        return Grade(passed=False, reason=reason.strip())

    def forget(self, call: Call) -> None:
        """A later call must not get an older value under the same name."""
        for name in call.saves:
            self.saved.pop(name, None)

    def arguments(self, step: Step, tools: Sequence[Tool]) -> Json:
        schema = next(tool.input_schema for tool in tools if tool.name == step.call.tool)
        return typed(self._filled(step.arguments), schema)

    def grade(self, step: Step, made: ToolStep, requests: Sequence[SentRequest], masks: Masks) -> Grade:
        """What really came back decides, and only its masked form is quoted."""
        call, expect = step.call, self._expectation(step.call.expect)
        unmasked = made.mapped(masks.restore) if masks.used else made
        faults = _faults(expect, unmasked, [each.unmasked for each in requests])
        if any(faults.values()):
            quoted = _faults(expect.model_copy(update=masks.hide(dict(expect))), made, requests)
            because = "It fails because of a masked value."
            faults = {key: fault and (quoted.get(key) or because) for key, fault in faults.items()}
        scores = [_score(key, fault, step, "expect", key) for key, fault in faults.items()]
        self.forget(call)
        for key, name, fault in self._save(call, unmasked.result):
            quote = fault and f"{fault}: {one_line(made.result.as_written.text)}"
            scores.append(_score(f"{key}: {name}", quote, step, key, name))
        reason = next((score.detail for score in scores if not score.passed), "")
        return Grade(passed=not reason, reason=reason, scorecard=scores)

    def _save(self, call: Call, result: ToolResult) -> Iterator[tuple[str, str, str | None]]:
        for name, path in call.save.items():
            found = [value for data in matching.data_of(result) for value in _at(data, path.split("."))]
            self.saved |= {name: found[0]} if found else {}
            form = " (write a place as `items.0.id`)" if re.search(r"^[$./]|\[", path) else ""
            yield "save", name, None if found else f"The result has no `{one_line(path, 80)}` to save{form}"
        for name, pattern in call.save_regex.items():
            groups = (first_group(self._pattern(pattern), text) for text in matching.texts_of(result))
            found = [Unquoted(group) for group in groups if group is not None]
            self.saved |= {name: found[0]} if found else {}
            yield "save_regex", name, None if found else f"The result has nothing like `{pattern}` to save"

    def _expectation(self, expect: CallExpectation) -> CallExpectation:
        patterns = {key: getattr(expect, key) for key in ("regex", "not_regex", "request_regex")}
        return expect.model_copy(
            update={key: self._pattern(pattern) for key, pattern in patterns.items() if pattern}
            | {key: self._filled(getattr(expect, key)) for key in ("json_subset", "request_json")}
            | {"request": expect.request and self._text(expect.request)}
        )

    def _pattern(self, pattern: str) -> str:
        return self._text(pattern, escaped=True)

    def _text(self, text: str, *, escaped: bool = False) -> str:
        used = {
            name: matching.as_text(self.saved[name])
            for name in PLACEHOLDER.findall(text)
            if name in self.saved
        }
        values = {name: re.escape(value) if escaped else value for name, value in used.items()}
        return fill(text, values | {"workdir": WORKDIR})

    def _filled(self, value: Any) -> Any:
        """A placeholder that stands alone keeps its value's type."""
        if isinstance(value, dict):
            return {key: self._filled(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(self._filled, value))
        if not (isinstance(value, str) and "{" in value):
            return value
        alone = PLACEHOLDER.fullmatch(value)
        return self.saved[alone[1]] if alone and alone[1] in self.saved else self._text(value)


def _score(name: str, fault: str | None, step: Step, *keys: str) -> Score:
    return Score(name=name, passed=not fault, detail=fault or "", location=step.location(*keys))


def _faults(
    expect: CallExpectation, made: ToolStep, requests: Sequence[SentRequest]
) -> dict[str, str | None]:
    faults: dict[str, str | None] = {}
    if expect.is_error is not None:
        failed = call_failed(made.result, made.arguments)
        did = "failed" if failed else "should have failed, and returned"
        said = f"`{made.name}` {did}: {one_line(made.result.as_written.text)}"
        faults["is_error"] = None if failed == expect.is_error else said
    faults |= matching.result_faults(expect, made.result)
    return faults | ({"request": _request_fault(expect, requests)} if expect.request else {})


def _request_fault(expect: CallExpectation, requests: Sequence[SentRequest]) -> str | None:
    wanted = str(expect.request)
    named = [each for each in requests if is_named(wanted, each.method, *_host_and_target(each))]
    if not named:
        sent = [f"`{each.method} {one_line(''.join(_host_and_target(each)), 120)}`" for each in requests]
        return f"The server did not send `{wanted}`. It sent {first_few(sent, 3) if sent else 'nothing'}."
    clauses = [_body_fault(expect, each.body) for each in named]
    return f"In the body of `{wanted}`, {clauses[0]}." if all(clauses) else None


def _host_and_target(request: SentRequest) -> tuple[str, str]:
    host, slash, rest = request.url.split("://", 1)[-1].partition("/")
    return host, slash + rest


def _body_fault(expect: CallExpectation, body: str) -> str | None:
    if expect.request_regex and matching.found_in(expect.request_regex, body) is None:
        return f"nothing matches `{expect.request_regex}`: {one_line(body)}"
    if expect.request_json is None:
        return None
    clauses = (matching.missing_from(data, expect.request_json) for data in matching.parsed(body))
    return next(clauses, f"there is no JSON: {one_line(body)}")


def _at(data: Any, path: Sequence[str]) -> Iterator[Any]:
    """Nothing, if there is no such place."""
    for part in path:
        if isinstance(data, dict) and part in data:
            data = data[part]
        elif (
            isinstance(data, list)
            and re.fullmatch(r"-?[0-9]{1,9}", part)
            and -len(data) <= int(part) < len(data)
        ):
            data = data[int(part)]
        else:
            return
    yield data
