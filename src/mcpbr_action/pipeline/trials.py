"""A run's trials: which are needed, what the reference spares, and running the rest."""

import contextlib
from collections.abc import AsyncIterator
from datetime import timedelta
from pathlib import Path

import anyio

from mcpbr_action.agent import DEFAULT_HARNESS, make_agent
from mcpbr_action.compare.gate import Gate, require_comparable
from mcpbr_action.core.concurrency import plain_task_group
from mcpbr_action.core.containers import Engine
from mcpbr_action.core.errors import RunAborted, UsageError
from mcpbr_action.core.options import RunOptions
from mcpbr_action.core.project import Project
from mcpbr_action.core.protocols import Agent, Server
from mcpbr_action.core.record import Run, TaskResult
from mcpbr_action.core.task import Suite, Task
from mcpbr_action.core.trial import Slot, Trial
from mcpbr_action.llm.gateway import Gateway
from mcpbr_action.llm.tools import offered
from mcpbr_action.pipeline import preflight
from mcpbr_action.pipeline.progress import Progress
from mcpbr_action.runner.attempt import Bench
from mcpbr_action.runner.recordings import Recordings
from mcpbr_action.runner.schedule import Schedule, planned_slots
from mcpbr_action.runner.trial import TrialRunner
from mcpbr_action.store import RunFolder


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
        self._run, self._reference, self._project = run, reference, project
        self._engine, self._gateway, self._progress = engine, gateway, progress
        self._tasks = {task.id: task for task in suite.tasks}
        config, settings = project.config, run.metadata.config
        with_workspace = any(task.has_workspace for task in suite.tasks)
        harness = (config.agent_harness or DEFAULT_HARNESS) if with_workspace else "builtin"
        self._agent, self._builtin = (
            make_agent(name, config, engine, options.environ, progress.say) for name in (harness, "builtin")
        )
        settings.dataset, settings.agent_harness, settings.agent_version = (
            suite.dataset,
            harness,
            self._agent.version,
        )
        run.tasks = [
            TaskResult(
                instance_id=task.id,
                fingerprint=task.fingerprint,
                location=task.location,
                must_pass=task.must_pass,
            )
            for task in suite.tasks
        ]
        self._recordings = self._open_recordings(options)
        self._reused = {
            task.id: self._recordings.baseline(task.id)
            for task in suite.tasks
            if "baseline" in set(options.arms) & set(task.arms)
        }
        self._slots = [
            slot
            for slot in planned_slots(run.tasks, options.arms, settings.trials)
            if slot.arm in self._tasks[slot.task_id].arms
            and (slot.arm == "mcp" or slot.number > len(self._reused[slot.task_id]))
        ]
        self._unrecorded = [slot for slot in self._slots if not self._recordings.has(slot)]
        if (
            self._slots
            and len(self._unrecorded) == len(self._slots)
            and not (gateway.has_key or options.key_withheld)
        ):
            raise UsageError(
                "There is no model key; set ANTHROPIC_API_KEY, or the Action's `anthropic-api-key`."
            )

    @contextlib.asynccontextmanager
    async def warming_up(self) -> AsyncIterator[None]:
        """Load the model's client during other work, if it is sure to be needed."""
        async with plain_task_group() as meanwhile:
            if self._unrecorded and self._gateway.has_key:
                meanwhile.start_soon(self._gateway.connect)
            yield

    async def preflight(self) -> None:
        config, run, reference = self._project.config, self._run, self._reference
        tools = offered(config.mcp_server.name, run.server.tools) if run.server else {}
        same_face = preflight.shows_the_same(config, run, reference)
        live = self._unrecorded if same_face else self._slots
        if not self._gateway.has_key:
            live = []
        self._progress.say(
            preflight.affordable_plan(self._slots, live, config, self._gateway.tariff, run, reference)
        )
        if live:
            await self._gateway.check([tool.model_dump() | {"name": name} for name, tool in tools.items()])
        if equipped := next(
            (task for task in self._tasks.values() if task.has_workspace and task.environment), None
        ):
            assert equipped.environment
            await self._agent.equip(equipped.environment)

    async def run(self, server: Server, folder: RunFolder) -> None:
        config = self._project.config
        bench = Bench(config, self._engine, server, self._agent_for, self._gateway, self._project.redact)
        runner = TrialRunner(bench, self._recordings, folder)

        async def run_trial(slot: Slot) -> tuple[Trial, RunAborted | None]:
            trial, aborted = await runner.run(self._tasks[slot.task_id], slot)
            self._progress.finished(trial)
            return trial, aborted

        await anyio.to_thread.run_sync(self._carry_over, folder)
        schedule = Schedule(
            self._run, run_trial, config.max_concurrent, self._gateway.budget, self._progress.expect
        )
        await schedule.to_a_verdict(self._slots, self._reference)

    def _carry_over(self, folder: RunFolder) -> None:
        for task in self._run.tasks:
            for number, trial in enumerate(self._reused.get(task.instance_id, []), 1):
                task.add(self._recordings.carry_over(trial, number, folder))

    def _agent_for(self, task: Task) -> Agent:
        return self._agent if task.has_workspace else self._builtin

    def _open_recordings(self, options: RunOptions) -> Recordings:
        run, reference = self._run, self._reference
        since = run.metadata.timestamp - timedelta(days=self._project.config.replay.max_age_days)
        if not (reference and options.reference):
            return Recordings(Path(), {}, options.origin, since)
        gate = Gate(run, reference)
        if options.reference.named and run.tasks:
            require_comparable(gate, str(options.reference.path.name))
        path = options.reference.path
        usable = {} if options.fresh else gate.comparable
        return Recordings(path if path.is_dir() else path.parent, usable, reference.metadata.origin, since)
