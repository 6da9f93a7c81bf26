"""MCPToolBench++'s way of grading: the calls that the agent made, against the labelled ones."""

import json
import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field

from mcpbr_action.record.transcript import ToolResult, ToolStep
from mcpbr_action.sandbox.interface import Sandbox
from mcpbr_action.tasks.judge import ask_judge
from mcpbr_action.tasks.task import Attempt, Grade, Judge, Verifier
from mcpbr_action.tasks.verifier_steps import step
from mcpbr_action.util.json_data import Json
from mcpbr_action.util.text import one_line

WORKDIR = "/workspace"
FILE_SYSTEM = "filesystem"
MEASURES = ("tool", "arguments", "execution")
"""Each includes those before it."""

_CRITERION = (
    "The assistant's answer is a tool call. Its arguments ask for the same thing as those of the reference "
    "call. Rewordings, translations and nearby coordinates are the same thing, and so is another tool's "
    "name for an argument. Arguments that only one of the calls has count only if the user's request "
    "depends on them."
)


def _decoded(value: object) -> object:
    """Tables hold the nested columns as JSON text."""
    try:
        return json.loads(value) if isinstance(value, str) else value
    except ValueError:
        raise ValueError("this is text, and not valid JSON.") from None


_MayBeText = BeforeValidator(_decoded)
_Text = Annotated[str, Field(min_length=1)]


class _Named(BaseModel):
    name: _Text


class _Schema(BaseModel):
    properties: Json | None = None


class _ListedTool(_Named):
    input_schema: Annotated[_Schema, _MayBeText] = _Schema()


class Label(_Named):
    input: Annotated[Json, _MayBeText]
    similar_tools: list[_Named] = []


class Question(BaseModel):
    """One row of the data set."""

    uuid: _Text
    category: _Text
    query: _Text
    function_call_label: Annotated[list[Label], Field(min_length=1), _MayBeText]
    tools: Annotated[list[_ListedTool], _MayBeText] = []

    def defaults(self, name: str) -> Json:
        schemas = [tool.input_schema.properties or {} for tool in self.tools if tool.name == name]
        return {
            key: schema["default"]
            for properties in schemas
            for key, schema in properties.items()
            if isinstance(schema, dict) and "default" in schema
        }


@dataclass(frozen=True)
class CallVerifier(Verifier):
    question: Question
    tree: Mapping[str, bytes]
    """The files that each trial starts with, by their path in the workspace."""

    async def prepare(self, sandbox: Sandbox) -> str:
        await sandbox.write({f"{WORKDIR}/{name}": content for name, content in self.tree.items()})
        # The server's image may run as any user.
        await step(sandbox, "Preparing the task's files", "chmod -R a+rwX .", user="0")
        return ""

    async def grade(self, attempt: Attempt) -> Grade:
        labels = self.question.function_call_label
        # As in the benchmark the last calls count, so trying many tools gains nothing.
        calls = attempt.transcript.server_calls[-len(labels) :]
        if problem := _wrong_tools(labels, calls):
            return _grade(0, problem)
        for label, call in zip(labels, calls, strict=True):
            if problem := await self._wrong_arguments(label, call, attempt.judge):
                return _grade(1, problem)
        if problem := next(filter(None, map(_failure, calls)), ""):
            return _grade(2, problem)
        return _grade(len(MEASURES), "")

    async def _wrong_arguments(self, label: Label, call: ToolStep, judge: Judge | None) -> str:
        defaults, on_files = self.question.defaults(label.name), self.question.category == FILE_SYSTEM
        wanted, given = defaults | label.input, defaults | call.arguments
        plain = _as_the_file_system_sees if on_files else lambda key, value: value
        differing = [key for key in wanted if plain(key, wanted[key]) != plain(key, given.get(key))]
        if not differing:
            return ""
        # A path is right or wrong. Search words and places can be put in many ways.
        if judge and not on_files:
            reference = f"The reference call: {_shown({label.name: label.input})}"
            made = [(self.question.query, _shown({call.name: call.arguments}))]
            ruling = await ask_judge(judge, None, _CRITERION, reference, made)
            return (
                "" if ruling.verdict == "pass" else f"`{call.name}` got other arguments: {ruling.rationale}"
            )
        key = differing[0]
        got, expected = (one_line(_shown(arguments.get(key)), 120) for arguments in (given, wanted))
        return f"`{call.name}` got {got} for `{key}`, and the label has {expected}."


def _grade(reached: int, reason: str) -> Grade:
    """`reached` is how many of the measures it meets."""
    return Grade(not reason, reason, metrics={name: index < reached for index, name in enumerate(MEASURES)})


def _wrong_tools(labels: Sequence[Label], calls: Sequence[ToolStep]) -> str:
    accepted = [{label.name, *(tool.name for tool in label.similar_tools)} for label in labels]
    if len(calls) == len(labels) and all(call.name in accepted[n] for n, call in enumerate(calls)):
        return ""
    made, wanted = (" then ".join(f"`{each.name}`" for each in steps) for steps in (calls, labels))
    return f"The agent called {made or 'no tool'}, and the label has {wanted}."


def _failure(call: ToolStep) -> str:
    if call.result.is_error or not call.finished:
        return f"`{call.name}` failed: {one_line(call.result.text)}"
    return f"`{call.name}` returned nothing." if call.result == ToolResult.of("") else ""


def _as_the_file_system_sees(key: str, value: Any) -> Any:
    """One spelling for the arguments that do the same."""
    if key == "paths" and isinstance(value, list):
        return sorted(str(_as_the_file_system_sees("path", path)) for path in value)
    if not isinstance(value, str):
        return value
    if key == "path":
        return posixpath.normpath(posixpath.join(WORKDIR, value))
    if key == "pattern":
        # The labels date from a search by part of a name. Today's server takes a glob.
        return value.removeprefix("**/").strip("*")
    return value.rstrip("\n") if key == "content" else value


def _shown(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
