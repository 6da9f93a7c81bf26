"""From a config to the tasks that it selects."""

from collections import Counter
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path

from mcpbr_action.config.mcpbr_keys import ignored_keys
from mcpbr_action.config.project import Project
from mcpbr_action.record.run import Run, Settings
from mcpbr_action.tasks import hub
from mcpbr_action.tasks.benchmarks import NONE, all_benchmarks
from mcpbr_action.tasks.catalog import Benchmark, Catalog, Entry, dataset_error
from mcpbr_action.tasks.rows import is_on_hub
from mcpbr_action.tasks.task import Suite, Task
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.json_data import digest
from mcpbr_action.util.secrets import Redactor
from mcpbr_action.util.validation import suggest


def load_suite(project: Project, earlier: Run | None = None) -> Suite:
    """The tasks that the config selects. This blocks, and may download the data that `earlier` had."""
    benchmark = _benchmark(project)
    if needs_data_libraries(project) and not find_spec("huggingface_hub"):
        message = f"the slim image cannot run `{benchmark.name}`; use the image without `-slim`."
        raise project.document.error(["benchmark"], message)
    dataset = project.config.dataset or benchmark.dataset
    revision = None if benchmark.only_local else _revision(project, dataset, earlier)
    copy = f"{dataset.partition('@')[0]}@{revision}" if revision else dataset
    catalog, own = benchmark.catalog(project, copy), _scenarios(project)
    # HF_HOME may be in the checkout.
    cached = [hub.cache_folder(copy).parent] if revision else []
    if not catalog.entries and benchmark is not NONE:
        raise dataset_error(project, f"{dataset} holds no task in JSONL, JSON or parquet.")
    tasks = [entry.load() for entry in select(project, dataset, catalog.entries, own.entries)]
    _spare(project.redact, tasks)
    recordings: list[Path] = []
    if tasks and project.config.mcp_server.is_sealed_in_trials:
        from mcpbr_action.tasks.upstream import with_upstream

        tasks, recordings = with_upstream(
            project, tasks, [each.id for each in (*catalog.entries, *own.entries)]
        )
    return Suite(
        tasks,
        dataset if catalog.entries else None,
        [*catalog.answers, *own.answers, *cached, *recordings],
        notes=lambda run: [*catalog.notes(run), *own.notes(run)],
        exports=catalog.exports,
        revision=revision,
        ignored=[*ignored_keys(project.document), *(line for task in tasks for line in task.ignored)],
    )


def _revision(project: Project, dataset: str, earlier: Run | None) -> str | None:
    """None for a local data set."""
    if not is_on_hub(project, dataset):
        return None
    before = earlier.metadata.config if earlier else Settings()
    is_the_same = (before.dataset or "").partition("@")[0] == dataset
    try:
        return hub.commit_of(dataset, before.dataset_revision if is_the_same else None)
    except UsageError as problem:
        raise dataset_error(project, str(problem)) from None


def needs_data_libraries(project: Project) -> bool:
    """Those in requirements/full-only.in, which the slim image lacks."""
    return not _benchmark(project).only_local


def _spare(redact: Redactor, tasks: Sequence[Task]) -> None:
    """What a task says is public, even where it happens to be someone's password too."""
    redact.spare(
        text
        for task in tasks
        for text in (task.id, task.statement, task.prompt, task.injection, *task.follow_ups)
    )
    redact.spare_words(task.expected for task in tasks)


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


def select(
    project: Project, dataset: str, benchmark: Sequence[Entry], scenarios: Sequence[Entry]
) -> list[Entry]:
    """The sample is of the benchmark's tasks alone."""
    config = project.config
    known: dict[str, Entry] = {}
    for entry in benchmark:
        if known.setdefault(entry.id, entry) is not entry:
            raise UsageError(f"{entry.where or dataset}: `{entry.id}` is given twice; keep one of its rows.")
    for entry in scenarios:
        if known.setdefault(entry.id, entry) is not entry:
            raise project.document.error(
                ["scenarios"], f"`{entry.id}` is both a scenario and a task of {dataset}; rename it."
            )
    source = dataset if benchmark and not scenarios else "this config"
    _require_known(project, "task_ids", list(known), f"{source} has no task")
    _require_known(project, "exclude_task_ids", list(known), f"{source} has no task")
    own = {entry.id for entry in scenarios}
    wanted = {entry.id for entry in _in_categories(project, source, list(known.values()))}
    if not wanted & own:
        # Narrowing a benchmark does not switch the scenarios off.
        wanted |= own
    wanted -= set(config.exclude_task_ids)
    chosen = [known[task_id] for task_id in dict.fromkeys(config.task_ids or known) if task_id in wanted]
    if known and not chosen:
        raise UsageError("`exclude_task_ids` and `filter_category` leave no task to run; loosen them.")
    drawn = _draw_order([entry for entry in chosen if entry.id not in own], config.random_seed or 0)
    kept = own.union(drawn[: config.sample_size])
    return [entry for entry in chosen if entry.id in kept]


def _in_categories(project: Project, source: str, entries: Sequence[Entry]) -> Sequence[Entry]:
    wanted = {name.casefold() for name in project.config.filter_category}
    if not wanted:
        return entries
    names = {entry.id: {name.casefold() for name in (entry.group, *entry.categories)} for entry in entries}
    known = sorted(set().union(*names.values()) - {""})
    _require_known(project, "filter_category", known, f"{source} has no category", str.casefold)
    return [entry for entry in entries if names[entry.id] & wanted]


def _draw_order(entries: Sequence[Entry], seed: int) -> list[str]:
    """The ids, one from each group in turn.

    Hashes stand in for a shuffle, so a new task pushes at most one other out of a sample.
    """
    drawn: Counter[str] = Counter()
    turns = {}
    for entry in sorted(entries, key=lambda entry: digest(seed, entry.id)):
        turns[entry.id] = (drawn[entry.group], digest(seed, entry.group))
        drawn[entry.group] += 1
    return sorted(turns, key=turns.__getitem__)


def _require_known(
    project: Project, key: str, known: Sequence[str], problem: str, spelling: Callable[[str], str] = str
) -> None:
    for name in getattr(project.config, key) or ():
        if spelling(name) not in known:
            message = f"{problem} `{name}`. {suggest(name, known) if known else 'Remove it.'}"
            written = project.document.data.get(key) or []
            if name in written:
                raise project.document.error([key, written.index(name)], message)
            raise UsageError(message)
