"""The steps of a run, in order."""

import contextlib
import time

import anyio

from mcpbr_action.config.project import Project
from mcpbr_action.core.options import RunOptions
from mcpbr_action.gate.verdict import conclude
from mcpbr_action.model.gateway import Gateway
from mcpbr_action.pipeline import preflight
from mcpbr_action.pipeline.checking import run_checks
from mcpbr_action.pipeline.opening import blank_run, read_reference
from mcpbr_action.pipeline.outputs import write_outputs
from mcpbr_action.pipeline.placement import placed
from mcpbr_action.pipeline.progress import Progress
from mcpbr_action.pipeline.trials import Trials
from mcpbr_action.record.run import Problem, Run, problem_of
from mcpbr_action.record.store import REFERENCE, RunFolder
from mcpbr_action.record.trial import ARMS
from mcpbr_action.tasks.suite import load_suite
from mcpbr_action.tasks.task import Suite
from mcpbr_action.util.errors import UsageError


class Job:
    def __init__(self, project: Project, options: RunOptions, progress: Progress) -> None:
        self._began = time.monotonic()
        self._project = project
        self._options = options
        self._progress = progress
        self._folder = RunFolder(project.checkout.path(project.config.output_dir), project.redact)
        self._reference = read_reference(options, self._folder.path)
        self._suite = Suite([])
        self._measuring: anyio.CancelScope | None = None

    def interrupt(self) -> None:
        if self._measuring:
            self._measuring.cancel()

    async def run(self) -> Run:
        """Raises only UsageError, and then has spent nothing."""
        async with contextlib.AsyncExitStack() as until_saved:
            gateway = Gateway(self._project.config, self._options.environ)
            until_saved.push_async_callback(gateway.aclose)
            run = blank_run(self._project, self._options, gateway.tariff.model, self._reference)
            run.stopped_by = await self._attempt(run, gateway, until_saved)
            run.metadata.seconds = round(time.monotonic() - self._began, 3)
            run.metadata.config.budget_exceeded = bool(run.stopped_by and run.stopped_by.kind == "budget")
            run = conclude(run, self._reference, gateway.spent)
            run.notes += self._suite.notes(run)
            # Before the last clean-up, because a cancelled job has only seconds left.
            return self._save(run.redacted(self._project.redact))

    async def _attempt(
        self, run: Run, gateway: Gateway, until_saved: contextlib.AsyncExitStack
    ) -> Problem | None:
        """Measure, and say what stopped it if something did."""
        minutes = self._project.config.deadline_minutes
        try:
            with (
                anyio.move_on_after(minutes and 60 * minutes) as deadline,
                anyio.CancelScope() as self._measuring,
            ):
                await self._measure(run, gateway, until_saved)
                return None
        except Exception as error:
            if isinstance(error, UsageError | OSError) and not any(run.trials(*ARMS)):
                raise
            return problem_of(error, "The run could not finish")
        if deadline.cancelled_caught:
            advice = "Finished trials were kept; run it again with --resume, or re-run the job, to go on."
            return Problem(
                kind="infrastructure", title=f"The deadline of {minutes:g} minutes passed", detail=advice
            )
        return Problem(
            kind="interrupted", title="The run was interrupted", detail="Finished trials were kept."
        )

    async def _measure(self, run: Run, gateway: Gateway, until_saved: contextlib.AsyncExitStack) -> None:
        project, options, say = self._project, self._options, self._progress.say
        self._suite = suite = await anyio.to_thread.run_sync(load_suite, project, abandon_on_cancel=True)
        engine, server = await until_saved.enter_async_context(placed(project, options, suite, say))
        trials = Trials(run, self._reference, suite, project, options, engine, gateway, self._progress)
        async with trials.warming_up():
            if "mcp" in options.arms:
                say("Building and starting the server.")
                first = trials.first_task
                checking = project.config.checks.enabled and (run.shard is None or run.shard.index == 1)
                if first or not checking:
                    run.server = await preflight.handshake(project.config.mcp_server, server, engine, first)
                if checking:
                    await run_checks(run, project, server, first, gateway)
            if suite.tasks:
                await trials.run(server, self._folder)

    def _save(self, run: Run) -> Run:
        try:
            # A run that never reached its trials must not cost the user the last run's.
            if self._options.resume != "no":
                self._folder.adopt()
            self._folder.claim(replace=False)
            if run.shard and self._reference:
                self._folder.save_record(REFERENCE, self._reference)
            write_outputs(self._folder, run, self._options.copies)
            for name, content in self._suite.exports(run, self._folder.path).items():
                self._folder.save(name, content)
        except UsageError:
            raise
        except Exception as error:
            run.problems.append(
                problem_of(error, "The results were not saved").redacted(self._project.redact)
            )
        return run
