"""A pack's calls as tasks. Together they are a series, which is played in order on one server."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from mcpbr_action.checks.tool_effects import seems_to_read
from mcpbr_action.config.documents import Document, Unquoted
from mcpbr_action.config.project import Project
from mcpbr_action.record.base import Location
from mcpbr_action.record.server_info import Tool
from mcpbr_action.tasks.scenarios.calls import Call
from mcpbr_action.tasks.scenarios.misnamed import misnamed_call
from mcpbr_action.tasks.task import Task
from mcpbr_action.util.json_data import Json, digest, scalars
from mcpbr_action.util.validation import suggest

PLACEHOLDER = re.compile(r"\{(\w+)\}")


@dataclass(frozen=True)
class Step:
    """A call where its pack has it."""

    call: Call
    document: Document
    index: int
    needs: Mapping[str, str]
    """The saved values that it uses, each with the id of the call that saves it."""

    def location(self, *keys: str) -> Location:
        return Location(path=self.document.name, line=self.document.line(["calls", self.index, *keys]))

    @property
    def arguments(self) -> Json:
        """A value without quotes is marked, since only the tool's schema can tell whether it is text."""

        def marked(value: Any, path: list[str | int]) -> Any:
            if isinstance(value, dict):
                return {key: marked(item, [*path, key]) for key, item in value.items()}
            if isinstance(value, list):
                return [marked(item, [*path, at]) for at, item in enumerate(value)]
            return Unquoted(value) if isinstance(value, str) and self.document.unquoted(path) else value

        return dict(marked(self.call.arguments, ["calls", self.index, "arguments"]))


@dataclass(frozen=True)
class Series:
    name: str
    """Its pack's path."""
    steps: Sequence[Step]


def call_tasks(project: Project, document: Document, calls: Sequence[Call], blank: Task) -> dict[str, Task]:
    """By id, less those that the config excludes. `blank` has what the pack gives each of its scenarios."""
    series = Series(document.name, list(_steps(project, document, calls)))
    saved = [name for call in calls for name in call.saves]
    tasks, done_before = {}, digest(blank.fingerprint)
    for step in series.steps:
        call = step.call
        meaning = call.model_dump(exclude={"description"}, exclude_defaults=True)
        tasks[call.id] = replace(
            blank,
            id=call.id,
            fingerprint=digest(done_before, meaning),
            location=step.location(),
            expected=expected_by(call),
            misnamed=partial(_mistakes, step, saved),
            series=series,
        )
        # To edit a call that writes is to change what the later ones are tried on.
        if call.saves or not seems_to_read({"name": call.tool}):
            done_before = digest(done_before, call.model_dump(exclude={"id", "description", "expect"}))
    return tasks


def expected_by(call: Call) -> str:
    return "\n".join(scalars([call.arguments, call.expect.model_dump(exclude_defaults=True)]))


def _bare_names(items: Iterable[Any], nested: bool = False) -> Iterator[str]:
    """Each `{name}` within `items` that may have been written without quotes."""
    for item in items:
        if nested and isinstance(item, dict) and list(item.values()) == [None]:
            yield from item
        elif isinstance(item, dict | list):
            yield from _bare_names(item.values() if isinstance(item, dict) else item, nested=True)


def _mistakes(step: Step, saved: Sequence[str], tools: Sequence[Tool]) -> list[str]:
    """A misspelt placeholder is sent as it stands, and a call that should fail then fails for that."""
    place = step.location()
    alone = (found[1] for text in scalars(step.call.arguments) if (found := PLACEHOLDER.fullmatch(text)))
    unsaved = [
        f"{place.path}:{place.line}: no call saves `{{{name}}}`. {suggest(name, saved)}"
        for name in alone
        if saved and name not in step.needs and name != "workdir"
    ]
    return [*misnamed_call(step.call, place, tools), *unsaved]


def _steps(project: Project, document: Document, calls: Sequence[Call]) -> Iterator[Step]:
    excluded = set(project.config.exclude_task_ids)
    savers = {name: call.id for call in reversed(calls) for name in call.saves}
    saved: dict[str, str] = {}
    for index, call in enumerate(calls):
        if call.id in excluded:
            continue
        data = [call.arguments, call.expect.json_subset, call.expect.request_json]
        if bare := next((name for name in _bare_names(data) if name in savers or name == "workdir"), None):
            raise document.error(
                ["calls", index], f"YAML reads `{{{bare}}}` as a mapping; put quotes around it."
            )
        used = [name for name in PLACEHOLDER.findall(expected_by(call)) if name in savers]
        if early := next((name for name in used if name not in saved), None):
            why = "is excluded" if savers[early] in excluded else "has yet to be made"
            raise document.error(
                ["calls", index], f"`{{{early}}}` is saved by `{savers[early]}`, which {why}."
            )
        if (call.expect.request or call.replies) and not project.config.mcp_server.is_sealed_in_trials:
            keys = ["expect", "request"] if call.expect.request else ["replies"]
            raise document.error(
                ["calls", index, *keys],
                f"`{keys[-1]}` needs a sealed server; set `mcp_server.upstream` to `stand-in` or a folder.",
            )
        yield Step(call, document, index, {name: saved[name] for name in used})
        saved |= dict.fromkeys(call.saves, call.id)
