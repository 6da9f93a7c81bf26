"""Tasks in which the server keeps crashing or hanging. That needs no reference to be a failure."""

from collections.abc import Iterator

from mcpbr_action.record.run import Run, TaskResult
from mcpbr_action.record.trial import NO_FLUKE


def crashing(run: Run, reference: Run | None) -> Iterator[tuple[TaskResult, int]]:
    """Each task whose every trial was ended by the server, and how many more would confirm it."""
    known = {trial.task_id for trial in reference.trials("mcp") if trial.server_fault} if reference else set()
    for task in run.tasks:
        scored = [trial for trial in task.served.trials if trial.scored]
        if scored and all(trial.server_fault for trial in scored) and task.instance_id not in known:
            yield task, max(0, NO_FLUKE - len(scored))
