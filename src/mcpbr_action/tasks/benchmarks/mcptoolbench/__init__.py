"""MCPToolBench++: requests that a labelled call to a well-known server answers."""

import functools
from collections.abc import Callable, Mapping
from pathlib import Path

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.project import Project
from mcpbr_action.sandbox.interface import RUNNER_IMAGE, Environment
from mcpbr_action.tasks import hub, task_files
from mcpbr_action.tasks.benchmarks.mcptoolbench.verifier import FILE_SYSTEM, WORKDIR, CallVerifier, Question
from mcpbr_action.tasks.catalog import Benchmark, Catalog, Entry, dataset_error, locate
from mcpbr_action.tasks.rows import SUFFIXES, Row, is_on_hub, read_file
from mcpbr_action.tasks.task import Task
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.json_data import digest

DATASET = "MCPToolBench/MCPToolBenchPP"

_TREE = "test_project_root"
# These repeat rows of the files beside them.
_COPIES = ("_demo", "_forqwen")
_NOTE = (
    "MCPToolBench++ grades the calls that an agent makes to the server, with one turn for each labelled "
    "call. An agent without the server can make none, so that arm was not run and there is no lift."
)

Tree = Callable[[Path], Mapping[str, bytes]]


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
    )
