"""Splitting tasks between runners, the same way on each."""

import heapq
from collections.abc import Sequence
from statistics import fmean

from mcpbr_action.record.run import Run


def split(task_ids: Sequence[str], count: int, reference: Run | None) -> list[list[str]]:
    """Longest first, each to the shard with the least so far. Each shard keeps the tasks' own order."""
    known = {
        task.instance_id: fmean(trial.full_seconds for trial in trials)
        for task in (reference.tasks if reference else [])
        if (trials := task.served.counted)
    }
    usual = fmean(known.values()) if known else 0
    seconds = {task_id: max(known.get(task_id, usual), 0.001) for task_id in task_ids}
    loads = [(0.0, index) for index in range(count)]
    home = {}
    for task_id in sorted(task_ids, key=lambda task_id: (-seconds[task_id], task_id)):
        load, home[task_id] = loads[0]
        heapq.heapreplace(loads, (load + seconds[task_id], home[task_id]))
    shards: list[list[str]] = [[] for _ in range(count)]
    for task_id in task_ids:
        shards[home[task_id]].append(task_id)
    return shards
