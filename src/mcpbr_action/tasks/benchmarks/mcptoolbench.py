"""MCPToolBench++: requests to well-known servers, graded by the calls made against the labelled ones."""

import functools
import json
import posixpath
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field

from mcpbr_action.checks.call_failure import call_failed
from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.project import Project
from mcpbr_action.record.transcript import ToolResult, ToolStep
from mcpbr_action.sandbox.interface import RUNNER_IMAGE, Environment, Sandbox
from mcpbr_action.tasks import hub, task_files
from mcpbr_action.tasks.catalog import Benchmark, Catalog, Entry, dataset_error, locate
from mcpbr_action.tasks.judge import ask_judge
from mcpbr_action.tasks.rows import SUFFIXES, Row, is_on_hub, may_be_json_text, read_file
from mcpbr_action.tasks.task import Attempt, Grade, Judge, Task, Verifier
from mcpbr_action.tasks.verifier_steps import step
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.json_data import Json, digest, scalars
from mcpbr_action.util.text import one_line
from mcpbr_action.util.validation import Text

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

DATASET = "MCPToolBench/MCPToolBenchPP"

_TREE = "test_project_root"
# These repeat rows of the files beside them.
_COPIES = ("_demo", "_forqwen")
_NOTE = (
    "MCPToolBench++ grades the calls that an agent makes to the server, with one turn for each labelled "
    "call. An agent without the server can make none, so that arm was not run and there is no lift."
)

Tree = Callable[[Path], Mapping[str, bytes]]


_MayBeText = may_be_json_text("this is text, and not valid JSON.")


class _Named(BaseModel):
    name: Text


class _Schema(BaseModel):
    properties: Json | None = None


class _ListedTool(_Named):
    input_schema: Annotated[_Schema, _MayBeText] = _Schema()


class Label(_Named):
    input: Annotated[Json, _MayBeText]
    similar_tools: list[_Named] = []


class Question(BaseModel):
    """One row of the data set."""

    uuid: Text
    category: Text
    query: Text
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
    if call_failed(call.result, call.arguments) or not call.finished:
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


def catalog(project: Project, dataset: str) -> Catalog:
    if on_hub := is_on_hub(project, dataset):
        checkout, name = Checkout(hub.download_all(dataset)), "."
    else:
        checkout, name = project.checkout, dataset
    files = _row_files(checkout, checkout.path(name))
    tree = functools.cache(functools.partial(_read_tree, checkout))
    entries: list[Entry] = []
    for file in files:
        earlier = {entry.id for entry in entries}
        for row in read_file(checkout, file):
            question = row.parsed(Question)
            # The benchmark's ids are unique only within a file.
            task_id = f"{question.uuid}-{file.stem}" if question.uuid in earlier else question.uuid
            load = functools.partial(_load, project, task_id, row, question, tree)
            aliases = ["file_system"] if question.category == FILE_SYSTEM else []
            # Grouped by tool, so that a small sample tries as many tools as it can.
            tool = question.function_call_label[-1].name
            entries.append(Entry(task_id, load, tool, [question.category, *aliases], row.where))
    _require_one_kind(project, sorted({entry.categories[0] for entry in entries}))
    return Catalog(entries, [] if on_hub else files, notes=lambda run: [_NOTE])


BENCHMARKS = [Benchmark("mcptoolbench", "1,509 requests with labelled calls", DATASET, catalog)]


def _row_files(checkout: Checkout, path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    # A clone of the benchmark's repository has other JSON outside data/.
    folder = path / "data" if (path / "data").is_dir() else path
    return [
        file
        for name, file in task_files.walk(checkout, folder)
        if name.lower().endswith(SUFFIXES)
        and not Path(name).stem.endswith(_COPIES)
        and not any(part == _TREE or part.startswith(".") for part in name.split("/"))
    ]


def _require_one_kind(project: Project, categories: list[str]) -> None:
    """No server has every category's tools, so running them all would pay for certain failures."""
    if len(categories) > 1 and not (project.config.filter_category or project.config.task_ids):
        raise dataset_error(
            project, f"set `filter_category` to what your server does, among {', '.join(categories)}."
        )


def _read_tree(checkout: Checkout, folder: Path) -> dict[str, bytes]:
    files = task_files.read_folder(checkout, folder / _TREE)
    if not files:
        raise UsageError(
            f"The file system tasks need the folder {_TREE}/ beside their rows; point `dataset` at a clone "
            "of github.com/mcp-tool-bench/MCPToolBenchPP, which has it."
        )
    return {f"{_TREE}/{name}": content for name, content in files.items()}


def _load(project: Project, task_id: str, row: Row, question: Question, tree: Tree) -> Task:
    assert row.file is not None
    files = tree(row.file.parent) if question.category == FILE_SYSTEM else {}
    return Task(
        id=task_id,
        statement=question.query,
        verifier=CallVerifier(question, files),
        fingerprint=digest(question.model_dump(), task_files.checksums(files)),
        location=locate(project, row.file, row.line),
        environment=Environment(RUNNER_IMAGE, workdir=WORKDIR) if files else None,
        shell=False,
        arms=("mcp",),
        max_turns=len(question.function_call_label),
        solution_calls=[(label.name, label.input) for label in question.function_call_label],
        expected="\n".join(scalars([label.input for label in question.function_call_label])),
    )
