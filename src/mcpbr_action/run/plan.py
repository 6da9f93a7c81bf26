"""Which trials a run needs, and which of them its reference spares it."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import fmean

from mcpbr_action.checks.unstable_parts import unstable_for_replay
from mcpbr_action.config.settings import Config
from mcpbr_action.gate.comparison import Gate, require_comparable
from mcpbr_action.model.gateway import Gateway
from mcpbr_action.record.run import Run, Shard, TaskResult
from mcpbr_action.record.transcript import ServerView
from mcpbr_action.record.trial import Arm, Slot, Trial
from mcpbr_action.replay.differences import in_view
from mcpbr_action.replay.recordings import Recordings
from mcpbr_action.run.request import RunRequest
from mcpbr_action.tasks.task import Task
from mcpbr_action.util.errors import UsageError


@dataclass(frozen=True)
class Plan:
    tasks: dict[str, Task]
    """This runner's own, by id."""
    recordings: Recordings
    reused: dict[str, list[Trial]]
    """The trials without the server that the reference has, by task."""
    slots: list[Slot]
    """The trials to run."""
    unrecorded: list[Slot]
    """Those of them that have an agent and no recording."""

    @property
    def serial(self) -> set[str]:
        return {task.id for task in self.tasks.values() if task.serial}

    def without(self, kept: Sequence[Trial]) -> "Plan":
        """What is left once an earlier attempt's trials are taken in."""
        done = {(trial.task_id, trial.arm, trial.number) for trial in kept}

        def missing(slots: list[Slot]) -> list[Slot]:
            return [slot for slot in slots if (slot.task_id, slot.arm, slot.number) not in done]

        return replace(self, slots=missing(self.slots), unrecorded=missing(self.unrecorded))

    @property
    def for_an_agent(self) -> list[Slot]:
        return [slot for slot in self.slots if not self.tasks[slot.task_id].series]


def make_plan(request: RunRequest, run: Run, reference: Run | None, tasks: Sequence[Task]) -> Plan:
    """For the `tasks` that `run` lists. Raises UsageError if a named reference is of no use."""
    by_id, recordings = {task.id: task for task in tasks}, _recordings(request, run, reference)
    reused = {
        task.id: recordings.baseline(task.id)
        for task in tasks
        if "baseline" in request.arms and "baseline" in task.arms
    }
    slots = [
        slot
        for slot in planned_slots(run.tasks, request.arms, run.metadata.config.trials)
        if slot.arm in by_id[slot.task_id].arms
        and (slot.arm == "mcp" or slot.number > len(reused[slot.task_id]))
    ]
    unrecorded = [slot for slot in slots if not (by_id[slot.task_id].series or recordings.has(slot))]
    return Plan(by_id, recordings, reused, slots, unrecorded)


def planned_slots(tasks: Sequence[TaskResult], arms: Sequence[Arm], trials: int) -> list[Slot]:
    """Task by task, so that a run which stops early still has both arms of what it has."""
    return [
        Slot(task_id=task.instance_id, arm=arm, number=number)
        for task in tasks
        for number in range(1, trials + 1)
        for arm in arms
    ]


def _recordings(request: RunRequest, run: Run, reference: Run | None) -> Recordings:
    since = run.metadata.timestamp - timedelta(days=request.project.config.replay.max_age_days)
    if not (reference and request.reference):
        return Recordings(Path(), {}, request.origin, since)
    gate, path = Gate(run, reference), request.reference.path
    if request.reference.named and run.tasks:
        require_comparable(gate, path.name)
    since = datetime.max.replace(tzinfo=UTC) if request.fresh else since
    folder, metadata = path if path.is_dir() else path.parent, reference.metadata
    recordings = Recordings(folder, gate.comparable, metadata.origin, since, metadata.seconds)
    for task in run.tasks if reference.server else ():
        task.has_recordings = recordings.any_of(task.instance_id)
    return recordings


def tasks_of_shard(tasks: Sequence[Task], shard: Shard, reference: Run | None) -> list[Task]:
    """The calls of a series stay together."""
    units = list(dict.fromkeys(task.recorded_as for task in tasks))
    own = set(split(units, shard.count, reference)[shard.index - 1])
    return [task for task in tasks if task.recorded_as in own]


def with_an_agent(tasks: Sequence[Task]) -> int:
    """How many of them can spend."""
    return sum(not task.series for task in tasks)


def split(task_ids: Sequence[str], count: int, reference: Run | None) -> list[list[str]]:
    """The same on every runner: longest first, each to the shard with the least so far.

    Each shard keeps the tasks' own order.
    """
    known = {
        task.instance_id: fmean(trial.full_seconds for trial in trials)
        for task in (reference.tasks if reference else [])
        if (trials := task.served.counted) and not task.is_call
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


def require_a_key(request: RunRequest, plan: Plan, gateway: Gateway) -> None:
    """With no key and no recording, nothing at all could be measured."""
    if not plan.slots or plan.unrecorded != plan.slots or gateway.has_key or request.key_withheld:
        return
    raise gateway.tariff.no_key()


def judges_with_a_key(request: RunRequest, plan: Plan, live: Sequence[Slot], gateway: Gateway) -> list[str]:
    """Raises UsageError for one that has none, since the agent would be paid for and never graded."""
    judges = dict.fromkeys(judge for slot in live for judge in plan.tasks[slot.task_id].judges)
    for judge in judges:
        if not (gateway.tariff_of(judge).has_key or request.key_withheld):
            users = (plan.tasks[slot.task_id].user for slot in live)
            role = "user's model" if any(user and user.model == judge for user in users) else "judge"
            raise UsageError(f"The {role} `{judge}` cannot be asked. {gateway.tariff_of(judge).no_key()}")
    return [judge for judge in judges if gateway.tariff_of(judge).has_key]


def shows_the_same(config: Config, run: Run, reference: Run | None) -> bool:
    """Whether replays can be expected to get past their first turn."""
    if not (run.server and reference and reference.server):
        return False
    before, now = (
        ServerView(instructions=info.instructions, tools={tool.name: tool for tool in info.tools})
        for info in (reference.server, run.server)
    )
    return in_view(before, now, config.replay.ignore, unstable_for_replay(run, reference)) is None
