"""SWE-bench: real issues from Python projects, graded by those projects' tests."""

from functools import partial

from pydantic import ValidationError

from mcpbr_action.core.base import digest
from mcpbr_action.core.containers import Environment
from mcpbr_action.core.documents import explain
from mcpbr_action.core.errors import UsageError
from mcpbr_action.core.project import Project
from mcpbr_action.core.task import Task
from mcpbr_action.suites.catalog import Catalog, Entry, locate
from mcpbr_action.suites.rows import Row, read_rows
from mcpbr_action.verify.swebench import Instance, SweBenchVerifier

LITE = "SWE-bench/SWE-bench_Lite"
VERIFIED = "SWE-bench/SWE-bench_Verified"
FULL = "SWE-bench/SWE-bench"
EVAL_TIMEOUT = 1800

_PROMPT = """\
The repository in {workdir} has the issue below. Change its source code so that the issue is resolved.

Your changes are graded by tests that you cannot see. Edits to tests and to the test runner's \
configuration are not kept. There is no network.

<issue>
{problem_statement}
</issue>"""
_SHELL_SETUP = "source /opt/miniconda3/bin/activate && conda activate testbed"
_SINCE_VERSION_5 = {"image", "eval_script", "log_parser", "eval_type"}


def catalog(project: Project, dataset: str) -> Catalog:
    rows, local = read_rows(project, dataset, "test")
    entries: dict[str, Entry] = {}
    for row in rows:
        _require_columns(row)
        task_id = str(row.values["instance_id"])
        if task_id in entries:
            raise UsageError(f"{row.where}: `{task_id}` is given twice; keep one of its rows.")
        entries[task_id] = Entry(task_id, partial(_load, project, row), group=str(row.values["repo"]))
    return Catalog(list(entries.values()), local)


def _require_columns(row: Row) -> None:
    missing = [column for column in Instance.model_fields if row.values.get(column) is None]
    names = ", ".join(f"`{column}`" for column in missing)
    if set(missing) == _SINCE_VERSION_5:
        raise UsageError(
            f"{row.where}: this row is from before SWE-bench 5 and lacks {names}; use a current copy, "
            f"such as {LITE}."
        )
    if missing:
        raise UsageError(f"{row.where}: this is not a SWE-bench row, as it lacks {names}.")


def _load(project: Project, row: Row) -> Task:
    try:
        instance = Instance.model_validate(row.values)
    except ValidationError as invalid:
        raise UsageError(f"{row.where}: {explain(invalid.errors()[0], Instance)}") from None
    environment = Environment(instance.image, workdir="/testbed")
    timeout = project.config.eval_timeout_seconds or EVAL_TIMEOUT
    return Task(
        id=instance.instance_id,
        statement=instance.problem_statement,
        verifier=SweBenchVerifier(instance, environment, timeout),
        fingerprint=digest(instance.model_dump(), _PROMPT, float(timeout)),
        location=locate(project, row.file, row.line),
        prompt=_PROMPT,
        environment=environment,
        shell_setup=_SHELL_SETUP,
    )
