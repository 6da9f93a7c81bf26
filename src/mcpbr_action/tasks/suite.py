"""From a config to its tasks."""

from mcpbr_action.config.project import Project
from mcpbr_action.tasks.benchmarks import NONE, all_benchmarks
from mcpbr_action.tasks.catalog import Benchmark, Catalog, dataset_error
from mcpbr_action.tasks.selection import select
from mcpbr_action.tasks.task import Suite
from mcpbr_action.util.validation import suggest


def load_suite(project: Project) -> Suite:
    """The tasks that the config selects. This blocks, and may download a data set."""
    benchmark = _benchmark(project)
    dataset = project.config.dataset or benchmark.dataset
    catalog, own = benchmark.catalog(project, dataset), _scenarios(project)
    if not catalog.entries and benchmark is not NONE:
        raise dataset_error(project, f"{dataset} holds no task in JSONL, JSON or parquet.")
    tasks = [entry.load() for entry in select(project, dataset, catalog.entries, own.entries)]
    return Suite(
        tasks,
        dataset if catalog.entries else None,
        [*catalog.answers, *own.answers],
        notes=lambda run: [*catalog.notes(run), *own.notes(run)],
        exports=catalog.exports,
    )


def _benchmark(project: Project) -> Benchmark:
    name = project.config.benchmark
    # Most runs have none, and are spared the imports.
    known = {NONE.name: NONE} if name == NONE.name else all_benchmarks()
    if name not in known:
        raise project.document.error(
            ["benchmark"],
            f"unknown benchmark `{name}`. {suggest(name, list(known))} "
            "Bring any other's tasks as Harbor folders, with `benchmark: tasks`.",
        )
    return known[name]


def _scenarios(project: Project) -> Catalog:
    if not project.config.scenarios:
        return Catalog([])
    from mcpbr_action.tasks.scenarios import loader

    return loader.catalog(project)
