"""Fresh trials of scenarios, with either wording. The present one's are saved as `control`."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from statistics import fmean

from mcpbr_action.agents.builtin import BuiltinAgent
from mcpbr_action.fix.proof import Attempt
from mcpbr_action.fix.subject import Subject
from mcpbr_action.fix.wording import RewordedServer
from mcpbr_action.model.gateway import Gateway
from mcpbr_action.record.store import RunFolder
from mcpbr_action.record.trial import Arm, Slot, Trial
from mcpbr_action.run.progress import Progress
from mcpbr_action.run.schedule import GIVE_UP_AFTER
from mcpbr_action.run.trial import TrialSetup, run_trial
from mcpbr_action.util.concurrency import plain_task_group
from mcpbr_action.util.errors import BudgetSpent, RunAborted
from mcpbr_action.util.text import plural


class Trials:
    def __init__(self, subject: Subject, gateway: Gateway, folder: RunFolder, progress: Progress) -> None:
        project = subject.request.project
        self._setup = TrialSetup(
            project.config, subject.engine, subject.server, lambda _: BuiltinAgent(), gateway, project.redact
        )
        self._tasks = {task.id: task for task in subject.scenarios}
        self._folder, self._progress = folder, progress
        self._numbers: Counter[tuple[str, Arm]] = Counter()
        self._errors_in_a_row = 0
        self.played: list[Trial] = []
        self.costs: list[float] = []
        """Of trials like these, by which to tell whether more can be paid for."""

    async def outcomes(self, attempts: Sequence[Attempt]) -> list[bool | None]:
        """A `Play`."""
        return [trial.outcome == "passed" if trial.scored else None for trial in await self.play(attempts)]

    async def play(self, attempts: Sequence[Attempt]) -> list[Trial]:
        """In the same order. Raises RunAborted."""
        self._require_money(len(attempts))
        self._progress.expect(len(attempts))
        done: dict[int, Trial] = {}
        alone = {index for index, attempt in enumerate(attempts) if self._tasks[attempt.scenario].serial}
        side_by_side = (index for index in range(len(attempts)) if index not in alone)

        async def work(waiting: Iterable[int]) -> None:
            for index in waiting:
                done[index] = await self._one(attempts[index])

        concurrency = self._setup.config.max_concurrent or (await self._setup.engine.machine()).concurrency
        async with plain_task_group() as workers:
            for _ in range(concurrency):
                workers.start_soon(work, side_by_side)
        await work(sorted(alone))
        return [done[index] for index in range(len(attempts))]

    def _require_money(self, trials: int) -> None:
        """A part of a comparison decides nothing, so the rest of the budget is better kept."""
        cost, left = trials * fmean(self.costs or [0]), self._setup.gateway.budget.left
        if cost > left:
            raise BudgetSpent(
                f"The next {plural(trials, 'trial')} would cost about ${cost:,.2f}, and "
                f"${max(left, 0):,.2f} of the budget is left; "
                "raise `budget`, or lower --trials or --candidates."
            )

    async def _one(self, attempt: Attempt) -> Trial:
        setup, arm = self._setup, self._arm(attempt)
        if attempt.edits:
            setup = replace(setup, server=RewordedServer(setup.server, attempt.edits))
        self._numbers[attempt.scenario, arm] += 1
        slot = Slot(task_id=attempt.scenario, arm=arm, number=self._numbers[attempt.scenario, arm])
        trial, aborted = await run_trial(setup, None, self._tasks[attempt.scenario], slot, self._folder)
        self.played.append(trial)
        self._progress.finished(trial)
        if aborted:
            raise aborted
        self.costs.append(trial.cost or 0)
        self._errors_in_a_row = self._errors_in_a_row + 1 if trial.outcome == "error" else 0
        if self._errors_in_a_row >= GIVE_UP_AFTER:
            raise RunAborted(
                f"Stopped after errors in {GIVE_UP_AFTER} trials in a row. The last: {trial.reason}"
            )
        return trial

    @staticmethod
    def _arm(attempt: Attempt) -> Arm:
        return "mcp" if attempt.edits else "control"
