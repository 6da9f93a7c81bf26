"""Which of a data set's tasks are run."""

from collections import Counter
from collections.abc import Sequence

from mcpbr_action.core.base import digest
from mcpbr_action.core.documents import suggest
from mcpbr_action.core.errors import UsageError
from mcpbr_action.core.project import Project
from mcpbr_action.suites.catalog import Entry


def select(project: Project, dataset: str, entries: Sequence[Entry]) -> list[Entry]:
    config = project.config
    known = {entry.id: entry for entry in entries}
    for task_id in config.task_ids or ():
        if task_id not in known:
            raise _unknown(project, task_id, f"{dataset} has no task `{task_id}`.", list(known))
    chosen = [known[task_id] for task_id in dict.fromkeys(config.task_ids or known)]
    if config.sample_size is None:
        return chosen
    sampled = set(_draw_order(chosen, config.random_seed or 0)[: config.sample_size])
    return [entry for entry in chosen if entry.id in sampled]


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


def _unknown(project: Project, task_id: str, problem: str, known: Sequence[str]) -> UsageError:
    message = f"{problem} {suggest(task_id, known)}"
    written = project.document.data.get("task_ids") or []
    if task_id in written:
        return project.document.error(["task_ids", written.index(task_id)], message)
    return UsageError(message)
