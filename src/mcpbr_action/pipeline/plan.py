"""Which trials a run needs, and which of them its reference spares it."""

from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path

from mcpbr_action.config.settings import Config
from mcpbr_action.core.options import RunOptions
from mcpbr_action.gate.comparison import Gate, require_comparable
from mcpbr_action.record.run import Run, TaskResult
from mcpbr_action.record.trial import Slot, Trial
from mcpbr_action.replay.recordings import Recordings
from mcpbr_action.runner.schedule import planned_slots
from mcpbr_action.runner.sharding import split
from mcpbr_action.tasks.task import Task


class Plan:
    def __init__(
        self, run: Run, reference: Run | None, tasks: Sequence[Task], config: Config, options: RunOptions
    ) -> None:
        """Enters this runner's tasks in `run`. Raises UsageError if a named reference is of no use."""
        self._run = run
        self.tasks = {task.id: task for task in tasks}
        if run.shard:
            run.shard.tasks = {task.id: task.fingerprint for task in tasks}
            own = split(list(self.tasks), run.shard.count, reference)[run.shard.index - 1]
            self.tasks = {task_id: self.tasks[task_id] for task_id in own}
        run.tasks = [
            TaskResult(
                instance_id=task.id,
                fingerprint=task.fingerprint,
                location=task.location,
                must_pass=task.must_pass,
            )
            for task in self.tasks.values()
        ]
        self.recordings = _recordings(run, reference, config, options)
        self.reused = {
            task.id: self.recordings.baseline(task.id)
            for task in self.tasks.values()
            if "baseline" in options.arms and "baseline" in task.arms
        }
        """The trials without the server that the reference has, by task."""
        self.slots = [
            slot
            for slot in planned_slots(run.tasks, options.arms, run.metadata.config.trials)
            if slot.arm in self.tasks[slot.task_id].arms
            and (slot.arm == "mcp" or slot.number > len(self.reused[slot.task_id]))
        ]
        self.unrecorded = [slot for slot in self.slots if not self.recordings.has(slot)]

    def keep(self, trials: Sequence[Trial]) -> None:
        """Take in an earlier attempt's scored trials, so that they are not run again."""
        results = {task.instance_id: task for task in self._run.tasks}
        kept = [trial for trial in trials if trial.scored and trial.task_id in results]
        for trial in kept:
            results[trial.task_id].add(trial)
        done = {(trial.task_id, trial.arm, trial.number) for trial in kept}

        def missing(slots: list[Slot]) -> list[Slot]:
            return [slot for slot in slots if (slot.task_id, slot.arm, slot.number) not in done]

        self.slots, self.unrecorded = missing(self.slots), missing(self.unrecorded)


def _recordings(run: Run, reference: Run | None, config: Config, options: RunOptions) -> Recordings:
    since = run.metadata.timestamp - timedelta(days=config.replay.max_age_days)
    if not (reference and options.reference):
        return Recordings(Path(), {}, options.origin, since)
    gate, path = Gate(run, reference), options.reference.path
    if options.reference.named and run.tasks:
        require_comparable(gate, path.name)
    usable = {} if options.fresh else gate.comparable
    return Recordings(path if path.is_dir() else path.parent, usable, reference.metadata.origin, since)
