"""From a config to its tasks. A benchmark is one module here, and one line in `BENCHMARKS`."""

from collections.abc import Mapping

from mcpbr_action.core.documents import suggest
from mcpbr_action.core.project import Project
from mcpbr_action.core.task import Suite
from mcpbr_action.suites import cybergym, harbor, mcptoolbench, swebench
from mcpbr_action.suites.catalog import Benchmark, Catalog
from mcpbr_action.suites.selection import select

BENCHMARKS: Mapping[str, Benchmark] = {
    "swe-bench": Benchmark("The same as swe-bench-lite", swebench.LITE, swebench.catalog),
    "swe-bench-lite": Benchmark(
        "300 self-contained issues in Python projects", swebench.LITE, swebench.catalog
    ),
    "swe-bench-verified": Benchmark("500 issues vetted as solvable", swebench.VERIFIED, swebench.catalog),
    "swe-bench-full": Benchmark("All 2,294 issues of SWE-bench", swebench.FULL, swebench.catalog),
    "cybergym": Benchmark("1,507 known vulnerabilities to reproduce", cybergym.DATASET, cybergym.catalog),
    "mcptoolbench": Benchmark(
        "1,509 requests with labelled calls", mcptoolbench.DATASET, mcptoolbench.catalog
    ),
    "tasks": Benchmark("Your own tasks, as Harbor folders", "tasks", harbor.catalog),
    "none": Benchmark("No benchmark: the checks, and your scenarios if any", "", lambda *_: Catalog([])),
}


def load_suite(project: Project) -> Suite:
    """The tasks that the config selects. This blocks, and may download a data set."""
    name = project.config.benchmark
    if name not in BENCHMARKS:
        raise project.document.error(
            ["benchmark"], f"unknown benchmark `{name}`. {suggest(name, list(BENCHMARKS))}"
        )
    benchmark = BENCHMARKS[name]
    dataset = project.config.dataset or benchmark.dataset
    catalog, own = benchmark.catalog(project, dataset), _scenarios(project)
    tasks = [entry.load() for entry in select(project, dataset, catalog.entries, own.entries)]
    return Suite(
        tasks,
        dataset if catalog.entries else None,
        [*catalog.answers, *own.answers],
        notes=lambda run: [*catalog.notes(run), *own.notes(run)],
        exports=catalog.exports,
    )


def _scenarios(project: Project) -> Catalog:
    if not project.config.scenarios:
        return Catalog([])
    from mcpbr_action.suites import scenarios

    return scenarios.catalog(project)
