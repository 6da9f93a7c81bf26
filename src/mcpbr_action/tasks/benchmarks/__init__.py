"""A benchmark is added by adding a module here, which lists what it offers in `BENCHMARKS`."""

import importlib
import pkgutil

from mcpbr_action.tasks.catalog import Benchmark, Catalog

NONE = Benchmark(
    "none", "No benchmark: the checks, and your scenarios if any", "", lambda *_: Catalog([]), only_local=True
)


def all_benchmarks() -> dict[str, Benchmark]:
    modules = (importlib.import_module(f"{__name__}.{each.name}") for each in pkgutil.iter_modules(__path__))
    found = [benchmark for module in modules for benchmark in module.BENCHMARKS]
    return {benchmark.name: benchmark for benchmark in (*found, NONE)}
