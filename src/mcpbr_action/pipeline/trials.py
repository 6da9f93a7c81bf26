"""A run's trials, from the last checks before any spend to the last trial."""

import contextlib
import itertools
from collections.abc import AsyncIterator

import anyio

from mcpbr_action.agents.harnesses import DEFAULT_HARNESS, make_agent
from mcpbr_action.agents.interface import Agent
from mcpbr_action.config.project import Project
from mcpbr_action.core.options import RunOptions
from mcpbr_action.model.gateway import Gateway
from mcpbr_action.model.tools import offered
from mcpbr_action.pipeline import preflight, resuming
from mcpbr_action.pipeline.plan import Plan
from mcpbr_action.pipeline.progress import Progress
from mcpbr_action.record.run import Run
from mcpbr_action.record.store import STARTED, RunFolder
from mcpbr_action.record.trial import Slot, Trial
from mcpbr_action.runner.attempt import Bench
from mcpbr_action.runner.schedule import Schedule
from mcpbr_action.runner.trial import TrialRunner
from mcpbr_action.sandbox.interface import Engine
from mcpbr_action.server.launcher import Server
from mcpbr_action.tasks.task import Suite, Task
from mcpbr_action.util.concurrency import plain_task_group
from mcpbr_action.util.errors import InfraError, RunAborted, UsageError
from mcpbr_action.util.text import plural


class Trials:
    def __init__(
        self,
        run: Run,
        reference: Run | None,
        suite: Suite,
        project: Project,
        options: RunOptions,
        engine: Engine,
        gateway: Gateway,
        progress: Progress,
    ) -> None:
        """Enters the tasks and their agent in `run`. Raises UsageError if they plainly cannot run."""
        self._run, self._reference, self._suite = run, reference, suite
        self._project, self._options = project, options
        self._engine, self._gateway, self._progress = engine, gateway, progress
        config, settings = project.config, run.metadata.config
        with_workspace = any(task.has_workspace for task in suite.tasks)
        settings.agent_harness = (config.agent_harness or DEFAULT_HARNESS) if with_workspace else "builtin"
        self._agent = make_agent(settings.agent_harness, config, engine, options.environ, progress.say)
        self._builtin = make_agent("builtin", config, engine, options.environ, progress.say)
        settings.dataset, settings.agent_version = suite.dataset, self._agent.version
        self._plan = plan = Plan(run, reference, suite.tasks, config, options)
        if run.shard and suite.tasks:
            gateway.budget.limit *= len(plan.tasks) / len(suite.tasks)
        if plan.slots and plan.unrecorded == plan.slots and not (gateway.has_key or options.key_withheld):
            if config.provider != "anthropic":
                names = " or ".join(gateway.provider.credentials)
                raise UsageError(f"There are no credentials for `{config.provider}`; set {names}.")
            raise UsageError(
                "There is no model key; set ANTHROPIC_API_KEY, or the Action's `anthropic-api-key`."
            )

    @property
    def first_task(self) -> Task | None:
        """One of this runner's own if it has any, so that no image is pulled for nothing."""
        return next(iter([*self._plan.tasks.values(), *self._suite.tasks]), None)

    @contextlib.asynccontextmanager
    async def warming_up(self) -> AsyncIterator[None]:
        """Get the model's client and the agent ready during other work."""
        async with plain_task_group() as meanwhile:
            if self._plan.unrecorded and self._gateway.has_key:
                meanwhile.start_soon(self._gateway.connect)
            meanwhile.start_soon(self._equip_early)
            yield
            meanwhile.cancel_scope.cancel()

    async def _equip_early(self) -> None:
        # If it fails, the preflight reports it, after any fault of the server's.
        with contextlib.suppress(InfraError):
            await self._equip()

    async def _equip(self) -> None:
        tasks = (self._plan.tasks[slot.task_id] for slot in self._plan.slots)
        if environment := next((task.environment for task in tasks if task.has_workspace), None):
            await self._agent.equip(environment)

    async def run(self, server: Server, folder: RunFolder) -> None:
        started = await anyio.to_thread.run_sync(self._fingerprints, folder, abandon_on_cancel=True)
        resumed = self._resume(started, folder)
        await self._preflight()
        if resumed:
            folder.adopt()
        folder.claim(replace=True)
        folder.save_record(STARTED, started)
        await anyio.to_thread.run_sync(self._carry_over, folder)
        bench = Bench(
            self._project.config,
            self._engine,
            server,
            self._agent_for,
            self._gateway,
            self._project.redact,
            self._progress.began,
        )
        await self._run_slots(TrialRunner(bench, self._plan.recordings, folder))

    def _fingerprints(self, folder: RunFolder) -> resuming.Started:
        return resuming.fingerprints(
            self._run, self._reference, self._project, [*self._suite.answers, folder.path]
        )

    def _resume(self, started: resuming.Started, folder: RunFolder) -> bool:
        if self._options.resume == "no":
            return False
        earlier = resuming.earlier_start(folder.path)
        change = started.change_since(earlier) if earlier else None
        if earlier is None or change:
            why = (
                f"{change} has changed since that run"
                if change
                else f"{folder.path.name} holds no run to go on with"
            )
            if self._options.resume == "yes":
                raise UsageError(f"Cannot resume, because {why}; leave out --resume to start again.")
            self._progress.say(f"Starting again, because {why}.")
            return False
        saved = resuming.saved_trials(folder.path)
        self._plan.keep(saved)
        self._gateway.budget.spent += sum(trial.cost or 0 for trial in saved)
        self._progress.say(f"Resuming, with {plural(sum(trial.scored for trial in saved), 'trial')} kept.")
        return True

    async def _preflight(self) -> None:
        run, reference = self._run, self._reference
        config, plan, gateway = self._project.config, self._plan, self._gateway
        tools = offered(config.mcp_server.name, run.server.tools) if run.server else {}
        live = plan.unrecorded if preflight.shows_the_same(config, run, reference) else plan.slots
        live = live if gateway.has_key else []
        self._progress.say(preflight.affordable_plan(plan.slots, live, config, gateway, run, reference))
        if live:
            await gateway.check([tool.model_dump() | {"name": name} for name, tool in tools.items()])
        await self._equip()

    async def _run_slots(self, runner: TrialRunner) -> None:
        plan = self._plan
        following = dict(itertools.pairwise(dict.fromkeys(slot.task_id for slot in plan.slots)))

        async def run_trial(slot: Slot) -> tuple[Trial, RunAborted | None]:
            if upcoming := following.pop(slot.task_id, None):
                meanwhile.start_soon(self._fetch_image, plan.tasks[upcoming])
            trial, aborted = await runner.run(plan.tasks[slot.task_id], slot)
            self._progress.finished(trial)
            return trial, aborted

        concurrency = self._project.config.max_concurrent or (await self._engine.machine()).concurrency
        schedule = Schedule(self._run, run_trial, concurrency, self._gateway.budget, self._progress.expect)
        async with plain_task_group() as meanwhile:
            await schedule.to_a_verdict(plan.slots, self._reference)
            meanwhile.cancel_scope.cancel()

    async def _fetch_image(self, task: Task) -> None:
        # If it fails, the task's own trial tries again and reports it.
        with contextlib.suppress(InfraError):
            if task.environment:
                await self._engine.image(task.environment.image)

    def _carry_over(self, folder: RunFolder) -> None:
        for task in self._run.tasks:
            kept = {trial.number for trial in task.baseline.trials} if task.baseline else set()
            for number, trial in enumerate(self._plan.reused.get(task.instance_id, []), 1):
                if number not in kept:
                    task.add(self._plan.recordings.carry_over(trial, number, folder))

    def _agent_for(self, task: Task) -> Agent:
        return self._agent if task.has_workspace else self._builtin
