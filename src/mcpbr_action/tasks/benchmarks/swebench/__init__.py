"""SWE-bench: real issues from Python projects, graded by those projects' tests."""

import json
from collections.abc import Collection
from functools import partial
from pathlib import Path

from mcpbr_action.config.project import Project
from mcpbr_action.record.run import Run
from mcpbr_action.record.store import PREDICTIONS
from mcpbr_action.record.trial import ARMS, ArmResult
from mcpbr_action.sandbox.interface import Environment
from mcpbr_action.tasks.benchmarks.swebench.instance import Instance
from mcpbr_action.tasks.benchmarks.swebench.verifier import SweBenchVerifier
from mcpbr_action.tasks.catalog import Benchmark, Catalog, Entry, locate, ready_image
from mcpbr_action.tasks.rows import Row, read_rows
from mcpbr_action.tasks.task import Task
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.json_data import digest

LITE = "SWE-bench/SWE-bench_Lite"
EVAL_TIMEOUT = 1800

_PROMPT = """\
The repository in {workdir} has the issue below. Change its source code so that the issue is resolved.

Your changes are graded by tests that you cannot see. Edits to tests and to the test runner's \
configuration are not kept. There is no network.

<issue>
{problem_statement}
</issue>"""
_SHELL_SETUP = "source /opt/miniconda3/bin/activate && conda activate testbed"
_EPOCH_IMAGE = "ghcr.io/epoch-research/swe-bench.eval.x86_64.{}:latest"
_SINCE_VERSION_5 = {"image", "eval_script", "log_parser", "eval_type"}


def catalog(project: Project, dataset: str) -> Catalog:
    rows, local = read_rows(project, dataset, "test")
    entries = []
    for row in rows:
        _require_columns(row)
        task_id, repo = str(row.values["instance_id"]), str(row.values["repo"])
        entries.append(Entry(task_id, partial(_load, project, row), repo, [_name_of(repo)], row.where))
    return Catalog(entries, local, exports=partial(_predictions, {entry.id for entry in entries}))


BENCHMARKS = [
    Benchmark("swe-bench", "The same as swe-bench-lite", LITE, catalog),
    Benchmark("swe-bench-lite", "300 self-contained issues in Python projects", LITE, catalog),
    Benchmark("swe-bench-verified", "500 issues vetted as solvable", "SWE-bench/SWE-bench_Verified", catalog),
    Benchmark("swe-bench-full", "All 2,294 issues of SWE-bench", "SWE-bench/SWE-bench", catalog),
]


def _name_of(repo: str) -> str:
    return repo.rpartition("/")[2]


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
    instance = row.parsed(Instance)
    if project.config.image_source == "epoch":
        instance = instance.model_copy(update={"image": _EPOCH_IMAGE.format(instance.instance_id.lower())})
    environment = Environment(ready_image(project, instance.image), workdir="/testbed")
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
        placeholders={
            "repo": instance.repo,
            "repo_name": _name_of(instance.repo),
            "base_commit": instance.base_commit,
        },
    )


def _predictions(instances: Collection[str], run: Run, folder: Path) -> dict[str, bytes]:
    """What the official harness reads, for each arm."""
    files = {}
    for arm in ARMS:
        name = f"{run.metadata.config.model}-{arm}"
        lines = [
            json.dumps({"instance_id": task.instance_id, "model_name_or_path": name, "model_patch": patch})
            for task in run.tasks
            if task.instance_id in instances and (patch := _first_patch(task.arm(arm), folder)) is not None
        ]
        if lines:
            files[f"{PREDICTIONS}/{arm}.jsonl"] = "\n".join([*lines, ""]).encode()
    return files


def _first_patch(result: ArmResult | None, folder: Path) -> str | None:
    """The first scored trial's and never the best, so that the file is a fair single attempt."""
    if not (result and result.counted):
        return None
    trial = result.counted[0]
    if not trial.patch_generated:
        return ""
    # A trial that was taken from a bare results file has no folder.
    file = folder / trial.folder / "patch.diff"
    return file.read_bytes().decode(errors="replace") if file.is_file() else None
