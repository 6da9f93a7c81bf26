"""The steps of a run, in order."""

import contextlib
import time
from collections.abc import Sequence

import anyio

from mcpbr_action import __version__
from mcpbr_action.agent.builtin import BuiltinAgent
from mcpbr_action.compare.followup import FollowUp
from mcpbr_action.compare.verdict import conclude
from mcpbr_action.core.concurrency import plain_task_group
from mcpbr_action.core.errors import BudgetSpent, InfraError, RunAborted, ServerFault, UsageError
from mcpbr_action.core.options import RunOptions
from mcpbr_action.core.project import Project
from mcpbr_action.core.record import Metadata, Problem, Run, Settings, TaskResult
from mcpbr_action.core.trial import Slot, Trial
from mcpbr_action.llm.budget import Budget
from mcpbr_action.llm.gateway import Gateway
from mcpbr_action.llm.models import Tariff
from mcpbr_action.llm.tools import offered
from mcpbr_action.pipeline import preflight
from mcpbr_action.pipeline.outputs import write_outputs
from mcpbr_action.pipeline.progress import Progress
from mcpbr_action.runner.schedule import Schedule, planned_slots
from mcpbr_action.runner.trial import TrialRunner
from mcpbr_action.sandbox import DockerEngine, open_engine
from mcpbr_action.server import prepare_server
from mcpbr_action.store import RunFolder, read_run
from mcpbr_action.suites import load_suite

TRIALS_IN_A_REFERENCE = 3


class Job:
    def __init__(self, project: Project, options: RunOptions, progress: Progress) -> None:
        self._began = time.monotonic()
        self._project = project
        self._config = config = project.config
        self._options = options
        self._progress = progress
        self._tariff = Tariff(config.model, config.prices)
        self._folder = RunFolder(project.checkout.path(config.output_dir), project.redact)
        self._reference = self._read_reference()
        self._run = Run(metadata=self._metadata(), notes=list(options.notes))
        if not self._reference and not options.notes:
            self._run.notes.append("There is no reference, so nothing was checked for regressions.")
        self._measuring: anyio.CancelScope | None = None

    def interrupt(self) -> None:
        if self._measuring:
            self._measuring.cancel()

    async def run(self) -> Run:
        gateway = Gateway(self._options.environ, self._tariff, Budget(self._config.budget))
        async with (
            open_engine(self._options.environ, self._progress.say) as engine,
            contextlib.aclosing(gateway),
        ):
            stopped_by = await self._attempt(engine, gateway)
            self._run.metadata.seconds = round(time.monotonic() - self._began, 3)
            self._run.metadata.config.budget_exceeded = any(
                problem.kind == "budget" for problem in stopped_by
            )
            run = conclude(self._run, self._reference, stopped_by, self._tariff.shown(gateway.budget.spent))
            # Before the last clean-up, because a cancelled job has only seconds left.
            return self._save(self._folder.without_secrets(run))

    async def _attempt(self, engine: DockerEngine, gateway: Gateway) -> list[Problem]:
        """Measure, and say what stopped it if something did."""
        try:
            with anyio.CancelScope() as self._measuring:
                await self._measure(engine, gateway)
                return []
        except ServerFault as fault:
            return [
                Problem(kind="server", title="The server cannot be used", detail=str(fault), log=fault.log)
            ]
        except BudgetSpent as spent:
            return [Problem(kind="budget", title="The budget ran out", detail=str(spent))]
        except InfraError as error:
            return [
                Problem(
                    kind="infrastructure", title="The run could not finish", detail=str(error), log=error.log
                )
            ]
        return [
            Problem(kind="interrupted", title="The run was interrupted", detail="Finished trials were kept.")
        ]

    async def _measure(self, engine: DockerEngine, gateway: Gateway) -> None:
        project, run = self._project, self._run
        suite = await anyio.to_thread.run_sync(load_suite, project, abandon_on_cancel=True)
        tasks = {task.id: task for task in suite.tasks}
        run.metadata.config.dataset = suite.dataset
        run.tasks = [
            TaskResult(instance_id=t.id, fingerprint=t.fingerprint, location=t.location) for t in suite.tasks
        ]
        if not gateway.has_key:
            raise UsageError(
                "There is no model key; set ANTHROPIC_API_KEY, or the Action's `anthropic-api-key`."
            )
        reference = [self._options.reference.path] if self._options.reference else []
        answers = [*suite.answers, *reference, *self._options.copies.values()]
        answers += project.checkout.files_with_credentials(self._options.environ)
        server = prepare_server(
            self._config.mcp_server, project.checkout, engine, answers=answers, redact=project.redact
        )
        runner = TrialRunner(
            self._config, engine, server, BuiltinAgent(), gateway, self._folder, project.redact
        )

        async with plain_task_group() as meanwhile:
            meanwhile.start_soon(gateway.connect)
            await engine.ping()
            if "mcp" in self._options.arms:
                self._progress.say("Building and starting the server.")
                first = next(iter(suite.tasks), None)
                run.server = await preflight.handshake(self._config.mcp_server, server, engine, first)
        tools = offered(self._config.mcp_server.name, run.server.tools) if run.server else {}
        slots = planned_slots(run.tasks, self._options.arms, run.metadata.config.trials)
        self._progress.say(preflight.affordable_plan(slots, self._config, self._tariff, run, self._reference))
        await gateway.check([tool.model_dump() | {"name": name} for name, tool in tools.items()])
        self._folder.claim(replace=True)

        async def run_trial(slot: Slot) -> tuple[Trial, RunAborted | None]:
            trial, aborted = await runner.run(tasks[slot.task_id], slot)
            self._progress.finished(trial)
            return trial, aborted

        await self._run_trials(
            Schedule(run.tasks, run_trial, self._config.max_concurrent, gateway.budget), slots
        )

    async def _run_trials(self, schedule: Schedule, slots: Sequence[Slot]) -> None:
        follow_up = FollowUp(self._run, self._reference)
        while slots:
            self._progress.expect(len(slots))
            await schedule.run(slots)
            slots = follow_up.for_the_verdict()
        # Good news is confirmed with what money is left, and never costs the run its verdict.
        with contextlib.suppress(RunAborted):
            while slots := follow_up.for_improvements():
                self._progress.expect(len(slots))
                await schedule.run(slots)

    def _save(self, run: Run) -> Run:
        try:
            # A run that never reached its trials must not cost the user the last run's.
            self._folder.claim(replace=False)
            write_outputs(self._folder, run, self._options.copies)
        except InfraError as error:
            run.problems.append(
                Problem(kind="infrastructure", title="The results were not saved", detail=str(error))
            )
        return run

    def _read_reference(self) -> Run | None:
        if self._options.reference is None:
            return None
        path = self._options.reference.path.resolve()
        if self._folder.path in (path, path.parent):
            raise UsageError("This run would overwrite its own reference; choose another --output-dir.")
        reference = read_run(path)
        if not any(trial.scored for trial in reference.trials("mcp")):
            raise UsageError(f"{path} has no score with the server, so it cannot serve as a reference.")
        return reference

    def _metadata(self) -> Metadata:
        config, server = self._config, self._config.mcp_server
        settings = Settings(
            **config.model_dump(include=set(Settings.model_fields) - {"model", "trials"}),
            model=self._tariff.model,
            trials=config.trials or (TRIALS_IN_A_REFERENCE if self._options.becomes_reference else 1),
        )
        return Metadata(
            **self._options.origin.model_dump(),
            version=__version__,
            config=settings,
            config_location=self._project.location("mcp_server"),
            mcp_server=server.model_dump(
                include={"command", "args", "url", "image", "build"}, exclude_none=True
            ),
            scripted_model=self._options.scripted_model,
        )
