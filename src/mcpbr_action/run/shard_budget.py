"""A shard's part of the budget.

Shards cannot talk to each other. But any of them can replay another's tasks for nothing, and so learn that
the other will spend nothing. Each that looks finds the same, so each takes only its own part of that money.
"""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NoReturn

import anyio

from mcpbr_action.model.gateway import Gateway
from mcpbr_action.record.run import Run, Shard
from mcpbr_action.record.store import RunFolder
from mcpbr_action.record.trial import Slot, Trial
from mcpbr_action.run.metadata import task_result
from mcpbr_action.run.plan import make_plan, tasks_of_shard, with_an_agent
from mcpbr_action.run.request import RunRequest
from mcpbr_action.run.schedule import Schedule
from mcpbr_action.run.trial import TrialSetup, run_trial
from mcpbr_action.tasks.task import Task
from mcpbr_action.util.errors import BudgetSpent, RunAborted, UsageError

# Money is short when it would not pay for this many rounds of the dearest trial so far.
_ROUNDS_IN_HAND = 2

Played = tuple[Trial, RunAborted | None]


class _MaySpend(Exception):
    """A shard's tasks cannot be settled by replay alone."""


@dataclass
class ShardBudget:
    """Raises a shard's limit when it runs short. A run that is no shard has the whole budget already."""

    request: RunRequest
    run: Run
    reference: Run | None
    tasks: Sequence[Task]
    """Those of all the shards."""
    setup: TrialSetup
    concurrency: int
    say: Callable[[str], None]
    _dearest: float = 0.0
    _looked: bool = False
    _looking: anyio.Lock = field(default_factory=anyio.Lock)

    def __post_init__(self) -> None:
        self._seats = anyio.Semaphore(self.concurrency)

    async def paying_for(self, play: Callable[[], Awaitable[Played]]) -> Played:
        """Play a trial. If it is cut short for want of money that can be had, play it again."""
        if not (shard := self.run.shard):
            return await play()
        budget = self.setup.gateway.budget
        if budget.left < _ROUNDS_IN_HAND * self.concurrency * self._dearest:
            await self._take_unused_shares(shard)
        while True:
            async with self._seats:
                limit = budget.limit
                trial, aborted = await play()
            self._dearest = max(self._dearest, trial.cost or 0)
            if isinstance(aborted, BudgetSpent):
                await self._take_unused_shares(shard)
            if budget.limit == limit:
                return trial, aborted

    async def _take_unused_shares(self, shard: Shard) -> None:
        async with self._looking:
            if self._looked:
                return
            self._looked = True
            # No other trial meanwhile, since one on the base may want the server's port.
            for _ in range(self.concurrency):
                await self._seats.acquire()
            try:
                await self._raise_the_limit(shard)
            finally:
                for _ in range(self.concurrency):
                    self._seats.release()

    async def _raise_the_limit(self, shard: Shard) -> None:
        self.say("This shard is short of money. Replaying the others' tasks, to see if they need theirs.")
        shards = {n: shard.model_copy(update={"index": n}) for n in range(1, shard.count + 1)}
        tasks = {
            n: [task for task in tasks_of_shard(self.tasks, each, self.reference) if not task.series]
            for n, each in shards.items()
        }
        # If its own need does not show again, the others may take this shard for one that spends nothing.
        if not await self._may_spend(shard, tasks[shard.index]):
            return
        spending = [n for n in shards if n == shard.index or await self._may_spend(shards[n], tasks[n])]
        config = self.setup.config
        checking = [1] if config.checks.enabled and config.checks.model else []
        unused = sum(len(tasks[n]) for n in shards if n not in (*spending, *checking))
        part = len(tasks[shard.index]) / sum(len(tasks[n]) for n in spending)
        budget = self.setup.gateway.budget
        budget.limit += config.budget * unused / with_an_agent(self.tasks) * part
        self.say(f"This shard may spend ${round(budget.limit, 4):g} of the budget of ${config.budget:g}.")

    async def _may_spend(self, shard: Shard, tasks: Sequence[Task]) -> bool:
        """Does what that shard does, with no key, up to the first thing that could cost money."""
        run = self.run.model_copy(update={"shard": shard, "tasks": list(map(task_result, tasks))})
        try:
            plan = make_plan(self.request, run, self.reference, tasks)
        except UsageError:
            return True
        if plan.unrecorded:
            return True
        keyless = replace(self.setup, gateway=Gateway(self.setup.config, {}), began=lambda *_: None)

        async def replay(slot: Slot) -> Played:
            if slot.arm == "control":
                raise _MaySpend
            recording = await anyio.to_thread.run_sync(plan.recordings.load, slot)
            trial, aborted = await run_trial(keyless, recording, plan.tasks[slot.task_id], slot, folder)
            if aborted or not trial.scored:
                raise _MaySpend
            return trial, None

        async def open_base() -> NoReturn:
            raise _MaySpend

        with TemporaryDirectory(prefix="mcpbr-", ignore_cleanup_errors=True) as scratch:
            folder = RunFolder(Path(scratch), self.setup.redact)
            schedule = Schedule(
                run, replay, self.concurrency, keyless.gateway.budget, lambda count: None, plan.serial
            )
            try:
                await schedule.to_a_verdict(plan.slots, self.reference, open_base)
            except _MaySpend:
                return True
        return False
