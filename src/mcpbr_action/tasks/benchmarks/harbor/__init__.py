"""The user's own tasks, as folders in Harbor's format."""

import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.project import Project
from mcpbr_action.sandbox.interface import Build, Environment
from mcpbr_action.tasks import task_files
from mcpbr_action.tasks.benchmarks.harbor.compose import read_compose
from mcpbr_action.tasks.benchmarks.harbor.network import Network, network_of
from mcpbr_action.tasks.benchmarks.harbor.task_toml import TaskToml, parse_settings
from mcpbr_action.tasks.benchmarks.harbor.verifier import HarborVerifier, Script
from mcpbr_action.tasks.catalog import Benchmark, Catalog, Entry, dataset_error, locate
from mcpbr_action.tasks.task import Task
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.json_data import digest

_CANARY = re.compile(r"\A(?:\s*(?:<!--.*canary.*-->|#.*canary.*)[ \t]*(?:\n|\Z))+", re.IGNORECASE)


def catalog(project: Project, dataset: str) -> Catalog:
    checkout = project.checkout
    root = checkout.path(dataset)
    children = sorted(root.iterdir()) if root.is_dir() else []
    folders = [root] if _is_task(root) else [child for child in children if _is_task(child)]
    if not folders:
        raise dataset_error(
            project,
            f"{dataset} {'holds no task' if root.is_dir() else 'is not a folder'}; "
            "point `dataset` at a folder that has a task.toml, or at a folder of those.",
        )
    entries = [Entry(folder.name, partial(_load, project, folder)) for folder in folders]
    # The server cannot do without the whole checkout.
    answers = folders if root == checkout.path(".") else [root]
    return Catalog(entries, [*answers, *_linked_answers(checkout, root, folders)])


BENCHMARKS = [Benchmark("tasks", "Your own tasks, as Harbor folders", "tasks", catalog, only_local=True)]


def _is_task(folder: Path) -> bool:
    # Either file will do, so that a task which lacks the other is reported and not skipped.
    return (folder / "task.toml").exists() or (folder / "instruction.md").exists()


def _linked_answers(checkout: Checkout, root: Path, folders: list[Path]) -> list[Path]:
    """Tests and solutions that links keep outside the data set's folder."""
    parts = [folder / part for folder in folders for part in ("tests", "solution")]
    files = {path for part in parts for _, path in task_files.walk(checkout, part)}
    return sorted(path for path in files if not path.is_relative_to(root))


def _load(project: Project, given: Path) -> Task:
    checkout = project.checkout
    folder = checkout.path(checkout.display(given))
    shown = checkout.display(folder)
    settings, ignored = parse_settings(
        f"{shown}/task.toml", task_files.required_text(checkout, folder / "task.toml")
    )
    if (folder / "trajectory.json").exists():
        raise UsageError(
            f"{shown}/trajectory.json: prior trajectories are not supported; leave the task out."
        )
    statement = _CANARY.sub("", task_files.required_text(checkout, folder / "instruction.md")).strip()
    if not statement:
        raise UsageError(f"{shown}/instruction.md is empty; write the agent's task there.")
    tests, solution, context = (
        task_files.read_folder(checkout, folder / part) for part in ("tests", "solution", "environment")
    )
    _require_tests_and_image(shown, tests, "Dockerfile" in context or bool(settings.environment.docker_image))
    context_folder = task_files.as_folder(checkout, folder / "environment", context)
    compose = read_compose(
        checkout, folder / "environment", context_folder, settings.environment.build_timeout_sec
    )
    agent, grading = settings.agent, settings.verifier
    timeout = project.config.eval_timeout_seconds or grading.timeout_sec
    network = network_of(shown, project.config, settings, tests, solution)
    verifier = HarborVerifier(
        # The container's own user is the agent's, whom the tests should not inherit.
        tests=Script(tests, grading.env, grading.user or ("0" if agent.user else None), timeout),
        solution=Script(solution, settings.solution.env, agent.user, agent.timeout_sec or 600),
        workspace_files=context_folder if context and "Dockerfile" not in context else None,
        network=network,
    )
    return Task(
        id=given.name,
        statement=statement,
        verifier=verifier,
        fingerprint=digest(
            statement,
            settings.model_dump(),
            float(timeout),
            task_files.checksums(tests),
            task_files.checksums(context),
            task_files.executables(checkout, folder / "environment"),
            *([network.for_agent, network.for_tests] if network else []),
        ),
        location=locate(project, folder / "instruction.md"),
        environment=_environment(settings, context_folder, network, compose.env),
        services=compose.services,
        timeout=agent.timeout_sec,
        ignored=ignored,
    )


def _require_tests_and_image(shown: str, tests: Mapping[str, bytes], has_image: bool) -> None:
    if not tests.get("test.sh", b"").strip():
        raise UsageError(f"{shown}/tests/test.sh is missing or empty, and every task needs one.")
    if not has_image:
        raise UsageError(f"{shown} has no image; add environment/Dockerfile, or `docker_image` in task.toml.")


def _environment(
    settings: TaskToml, context: Path, network: Network | None, env: Mapping[str, str]
) -> Environment:
    wanted = settings.environment
    return Environment(
        image=wanted.docker_image or Build(context, timeout=wanted.build_timeout_sec),
        workdir=wanted.workdir,
        env={**env, **wanted.env},
        user=settings.agent.user,
        network=network.name if network else "none",
        cpus=wanted.cpus,
        memory_mb=wanted.memory_mb or wanted.memory,
    )
