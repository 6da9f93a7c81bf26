"""Which trials run, and when a run gives up."""

import contextlib
from collections import deque
from collections.abc import Awaitable, Callable, Collection, Sequence

from mcpbr_action.gate.follow_up import FollowUp
from mcpbr_action.model.budget import Budget
from mcpbr_action.record.run import Run
from mcpbr_action.record.trial import Slot, Trial
from mcpbr_action.util.concurrency import plain_task_group
from mcpbr_action.util.errors import BudgetSpent, RunAborted

# When this many tasks in a row get no score, the cause is not in the tasks.
GIVE_UP_AFTER = 5
_TRIALS_TO_PROJECT_FROM = 10

RunTrial = Callable[[Slot], Awaitable[tuple[Trial, RunAborted | None]]]
PlayCalls = Callable[[Sequence[Slot], Callable[[Trial], None]], Awaitable[Sequence[Slot]]]
"""Plays the slots that are calls, hands over each trial, and returns the other slots."""


class Schedule:
    """Runs trials side by side, and files each under its task as it ends."""

    def __init__(
        self,
        run: Run,
        run_trial: RunTrial,
        concurrency: int,
        budget: Budget,
        expect: Callable[[int], None],
        serial: Collection[str] = (),
    ) -> None:
        """The trials of the `serial` tasks come last, one at a time."""
        self._serial = serial
        self._run = run
        self._expect = expect
        self._tasks = {task.instance_id: task for task in run.tasks}
        self._run_trial = run_trial
        self._concurrency = concurrency
        self._budget = budget
        self.play_calls: PlayCalls | None = None
        self._waiting: deque[Slot] = deque()
        self._unscored_streak: set[str] = set()
        self._costs: list[float] = []
        self._out_of_money: BudgetSpent | None = None

    async def to_a_verdict(
        self, slots: Sequence[Slot], reference: Run | None, open_base: Callable[[], Awaitable[object]]
    ) -> None:
        """Run `slots`, then whatever their results call for. Raises RunAborted if it had to stop early."""
        follow_up = FollowUp(self._run, reference)
        await self._run_all(slots)
        while slots := follow_up.for_the_verdict():
            if slots[0].arm == "control" and self._run.has_base:
                await open_base()
                if not self._run.has_base:
                    # The gate has other questions for a reference that decides alone.
                    continue
            await self._run_all(slots)
        # Good news is confirmed with what money is left, and never costs the run its verdict.
        with contextlib.suppress(RunAborted):
            while slots := follow_up.for_improvements():
                await self._run_all(slots)

    async def _run_all(self, slots: Sequence[Slot]) -> None:
        self._expect(len(slots))
        if self.play_calls:
            slots = await self.play_calls(slots, lambda trial: self._tasks[trial.task_id].add(trial))
        self._waiting.extend(sorted(slots, key=lambda slot: slot.task_id in self._serial))
        async with plain_task_group() as workers:
            for _ in range(min(self._concurrency, len(slots))):
                workers.start_soon(self._work, self._serial)
        await self._work(leaving=())
        if self._out_of_money:
            raise self._out_of_money

    async def _work(self, leaving: Collection[str]) -> None:
        while self._waiting and self._waiting[0].task_id not in leaving and not self._out_of_money:
            trial, aborted = await self._run_trial(self._waiting.popleft())
            self._tasks[trial.task_id].add(trial)
            if isinstance(aborted, BudgetSpent):
                # Trials that are past their last model call are paid for, so they may finish.
                self._out_of_money = aborted
            elif aborted:
                raise aborted
            self._watch_errors(trial)
            self._watch_spend(trial)

    def _watch_errors(self, trial: Trial) -> None:
        if trial.outcome != "error":
            self._unscored_streak.clear()
            return
        self._unscored_streak.add(trial.task_id)
        if len(self._unscored_streak) >= GIVE_UP_AFTER and not self._out_of_money:
            raise RunAborted(
                f"Stopped after errors in {GIVE_UP_AFTER} tasks in a row. The last: {trial.reason}"
            )

    def _watch_spend(self, trial: Trial) -> None:
        """A run that cannot finish gives no verdict, so the rest of its budget is better kept."""
        self._costs.append(trial.cost or 0.0)
        if len(self._costs) != _TRIALS_TO_PROJECT_FROM * self._concurrency:
            return
        projected = sum(self._costs) / len(self._costs) * len(self._waiting)
        if projected > 3 * self._budget.left:
            self._out_of_money = BudgetSpent(
                f"The remaining trials would cost about ${projected:.2f}, and ${self._budget.left:.2f} of "
                "the budget is left; raise `budget`, or run fewer tasks."
            )
