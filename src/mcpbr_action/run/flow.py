"""A run, step by step. Each function is followed by those that it calls, in the order of their calls."""

import contextlib
import itertools
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, field

import anyio
from anyio.abc import TaskGroup

from mcpbr_action.agents.harnesses import Agents, choose_agents
from mcpbr_action.checks.entry import repeat_calls_of_the_base
from mcpbr_action.checks.unstable_parts import unstable_for_replay
from mcpbr_action.gate.verdict import conclude
from mcpbr_action.model.gateway import Gateway
from mcpbr_action.model.tools import offered
from mcpbr_action.record.folder_lock import locked
from mcpbr_action.record.run import Problem, Run, problem_of
from mcpbr_action.record.store import REFERENCE, SPEND, RunFolder, read_run
from mcpbr_action.record.trial import ARMS, Slot, Trial
from mcpbr_action.run import resume
from mcpbr_action.run.base.control import Base
from mcpbr_action.run.base.trials import Controls
from mcpbr_action.run.build_fingerprint import build_fingerprint
from mcpbr_action.run.earlier_spend import count_earlier_spend
from mcpbr_action.run.engine_and_server import needs_containers, open_engine_and_server, start_and_check
from mcpbr_action.run.estimate import affordable_plan
from mcpbr_action.run.metadata import new_run, task_result
from mcpbr_action.run.outputs import write_outputs
from mcpbr_action.run.plan import (
    Plan,
    judges_with_a_key,
    make_plan,
    require_a_key,
    shows_the_same,
    tasks_of_shard,
    with_an_agent,
)
from mcpbr_action.run.progress import Progress
from mcpbr_action.run.request import RunRequest
from mcpbr_action.run.schedule import Schedule
from mcpbr_action.run.server_files import ServerFiles
from mcpbr_action.run.shard_budget import ShardBudget
from mcpbr_action.run.trial import TrialSetup, run_trial
from mcpbr_action.sandbox.interface import Engine
from mcpbr_action.server.launcher import Server
from mcpbr_action.tasks.suite import load_suite
from mcpbr_action.tasks.task import Suite, Task
from mcpbr_action.util.concurrency import plain_task_group
from mcpbr_action.util.errors import InfraError, RunAborted, UsageError
from mcpbr_action.util.text import plural


@dataclass
class _State:
    """What the steps share. They fill in `run`, so that it holds all that was measured however they end."""

    request: RunRequest
    progress: Progress
    folder: RunFolder
    reference: Run | None
    gateway: Gateway
    run: Run
    suite: Suite = field(default_factory=lambda: Suite([]))


async def perform(request: RunRequest, progress: Progress, interruption: anyio.CancelScope) -> Run:
    """Measure, conclude and save. Cancelling `interruption` ends the first of these, and not the others.

    Raises UsageError for a mistake that is found before the first trial, and then saves nothing.
    """
    began, project = time.monotonic(), request.project
    folder = RunFolder(request.folder, project.redact)
    reference = await anyio.to_thread.run_sync(_read_reference, request)
    async with contextlib.AsyncExitStack() as until_saved:
        until_saved.enter_context(locked(folder.path))
        gateway = Gateway(project.config, request.environ, progress.say)
        until_saved.push_async_callback(gateway.aclose)
        # Masked from the start, as the reference is that it will be compared with.
        run = new_run(request, gateway.tariff.model, reference).redacted(project.redact)
        state = _State(request, progress, folder, reference, gateway, run)

        run.stopped_by = await _measure_until_stopped(state, interruption, until_saved)
        run.metadata.seconds = round(time.monotonic() - began, 3)
        run.metadata.config.budget_exceeded = bool(run.stopped_by and run.stopped_by.kind == "budget")

        run = conclude(run, reference, gateway.spent)
        run.notes += [*state.suite.notes(run), *gateway.budget.notes()]
        # Before the last clean-up, because a cancelled job has only seconds left.
        return _save(state, run.redacted(project.redact))


def _read_reference(request: RunRequest) -> Run | None:
    if request.reference is None:
        return None
    path = request.reference.path.resolve()
    if request.folder in (path, path.parent if path.is_file() else None):
        raise UsageError("This run would overwrite its own reference; choose another --output-dir.")
    reference = read_run(path)
    reference.spare_names(request.project.redact)
    return reference


async def _measure_until_stopped(
    state: _State, interruption: anyio.CancelScope, until_saved: contextlib.AsyncExitStack
) -> Problem | None:
    """Returns what ended it early, if something did."""
    minutes = state.request.project.config.deadline_minutes
    try:
        with anyio.move_on_after(minutes and 60 * minutes) as deadline, interruption:
            await _measure(state, until_saved)
            return None
    except Exception as error:
        if isinstance(error, UsageError | OSError) and not any(state.run.trials(*ARMS)):
            raise
        return problem_of(error, "The run could not finish")
    if deadline.cancelled_caught:
        advice = "Finished trials were kept; run it again with --resume, or re-run the job, to go on."
        return Problem(
            kind="infrastructure", title=f"The deadline of {minutes:g} minutes passed", detail=advice
        )
    return Problem(kind="interrupted", title="The run was interrupted", detail="Finished trials were kept.")


async def _measure(state: _State, until_saved: contextlib.AsyncExitStack) -> None:
    request, project, say = state.request, state.request.project, state.progress.say
    if request.resume != "no":
        count_earlier_spend(state.folder.path, state.gateway)
    state.suite = suite = await anyio.to_thread.run_sync(
        load_suite, project, state.reference, abandon_on_cancel=True
    )
    for line in suite.ignored:
        say(line)
    engine, server = await until_saved.enter_async_context(open_engine_and_server(request, suite, say))
    agents = choose_agents(suite.tasks, project.config, engine, request.environ, say)
    tasks = _enter_tasks(state, agents)
    if request.shard and with_an_agent(suite.tasks):
        state.gateway.budget.limit *= with_an_agent(tasks) / with_an_agent(suite.tasks)
    plan = make_plan(request, state.run, state.reference, tasks)
    require_a_key(request, plan, state.gateway)
    files = await anyio.to_thread.run_sync(_server_files, state, abandon_on_cancel=True)
    # One of this runner's own tasks if it has any, so that no image is pulled for nothing.
    first = next(iter([*tasks, *suite.tasks]), None)
    base = Base(request, state.run, state.reference, state.gateway, engine, suite, first, say, until_saved)

    # While recording, every call reaches a real account.
    asks_again = (request.becomes_reference or state.reference is None) and not request.recorder

    async with _warming_up(state.gateway, plan, agents) as meanwhile:
        if server.services and asks_again and plan.slots:
            meanwhile.start_soon(server.services.prepare_again)
        if "mcp" in request.arms:
            await _start_and_check(state, server, base)
        if not suite.tasks:
            return
        started = await anyio.to_thread.run_sync(
            resume.fingerprints, state.run, state.reference, project, files, abandon_on_cancel=True
        )
        if resumed := _can_resume(state, started):
            await _settle_saved_controls(state, started, base)
            plan = plan.without(_take_in_saved_trials(state))
        await _check_before_spending(state, plan)
        await _equip(plan, agents)
        await anyio.to_thread.run_sync(_claim_folder, state, plan, started, resumed)
        setup = TrialSetup(
            project.config,
            engine,
            server,
            agents.for_task,
            state.gateway,
            project.redact,
            state.progress.began,
            unstable_for_replay(state.run, state.reference),
            build=build_fingerprint(project, started),
            asks_again=asks_again,
        )
        async with resume.noting_state(started, files, state.folder):
            await _run_trials(state, plan, setup, base, started)


def _enter_tasks(state: _State, agents: Agents) -> list[Task]:
    """Write this runner's tasks and their agent into the run."""
    run, tasks = state.run, list(state.suite.tasks)
    settings = run.metadata.config
    settings.dataset, settings.dataset_revision = state.suite.dataset, state.suite.revision
    settings.agent_harness, settings.agent_version = agents.harness, agents.chosen.version
    if run.shard and tasks:
        run.shard.tasks = {task.id: task.fingerprint for task in tasks}
        tasks = tasks_of_shard(tasks, run.shard, state.reference)
    run.tasks = list(map(task_result, tasks))
    return tasks


@contextlib.asynccontextmanager
async def _warming_up(gateway: Gateway, plan: Plan, agents: Agents) -> AsyncIterator[TaskGroup]:
    """Get the model's client and the agent ready during other work."""

    async def equip_early() -> None:
        # If it fails, the later try reports it, after any fault of the server's.
        with contextlib.suppress(InfraError):
            await _equip(plan, agents)

    async with plain_task_group() as meanwhile:
        if plan.unrecorded and gateway.has_key:
            meanwhile.start_soon(gateway.connect)
        meanwhile.start_soon(equip_early)
        yield meanwhile
        meanwhile.cancel_scope.cancel()


async def _start_and_check(state: _State, server: Server, base: Base) -> None:
    run, project = state.run, state.request.project
    state.progress.say("Building and starting the server.")
    checking = project.config.checks.enabled and (run.shard is None or run.shard.index == 1)
    async with base.asked_about_the_start(checking=checking):
        await start_and_check(
            run, state.reference, project, state.gateway, base.engine, server, base.task, checking=checking
        )
    await repeat_calls_of_the_base(run, state.reference, project, server)


def _server_files(state: _State) -> ServerFiles:
    project, suite = state.request.project, state.suite
    in_place = bool(suite.tasks) and not needs_containers(project, suite)
    files = ServerFiles(project, [*suite.answers, state.folder.path], in_place=in_place)
    files.before_the_first_start()
    return files


def _can_resume(state: _State, started: resume.Started) -> bool:
    if state.request.resume == "no":
        return False
    why_not = resume.obstacle(started, state.folder.path)
    if why_not and state.request.resume == "yes":
        raise UsageError(f"Cannot resume, because {why_not}; leave out --resume to start again.")
    if why_not:
        state.progress.say(f"Starting again, because {why_not}.")
        state.gateway.budget.ledger.forget_earlier()
    return not why_not


async def _settle_saved_controls(state: _State, started: resume.Started, base: Base) -> None:
    """They stand if the base is the same, and still starts."""
    if resume.has_controls_of(state.run, state.folder.path):
        await base.server()
    if resume.has_controls_of(state.run, state.folder.path):
        started.control = resume.control_of(state.run)
    else:
        resume.discard_controls(state.folder.path)


def _take_in_saved_trials(state: _State) -> list[Trial]:
    """Those with a score are kept."""
    resume.discard_an_outage(state.folder.path)
    saved, results = resume.saved_trials(state.folder.path), {t.instance_id: t for t in state.run.tasks}
    kept = [trial for trial in saved if trial.scored and trial.task_id in results]
    for trial in kept:
        results[trial.task_id].add(trial)
    state.progress.say(f"Resuming, with {plural(len(kept), 'trial')} kept.")
    return kept


async def _check_before_spending(state: _State, plan: Plan) -> None:
    """The plan fits the budget, the key works, and the model's API takes the server's tools."""
    run, reference, gateway, config = state.run, state.reference, state.gateway, state.request.project.config
    tools = offered(config.mcp_server.name, run.server.tools) if run.server else {}
    live = plan.unrecorded if shows_the_same(config, run, reference) else plan.for_an_agent
    live = live if gateway.has_key else []
    state.progress.say(affordable_plan(plan, live, config, gateway, run, reference))
    if live:
        definitions = [tool.definition(name) for name, tool in tools.items()]
        await gateway.check(definitions, judges=judges_with_a_key(state.request, plan, live, gateway))


async def _equip(plan: Plan, agents: Agents) -> None:
    tasks = (plan.tasks[slot.task_id] for slot in plan.slots)
    if environment := next((task.environment for task in tasks if task.has_workspace), None):
        await agents.chosen.equip(environment)


def _claim_folder(state: _State, plan: Plan, started: resume.Started, resumed: bool) -> None:
    """Make it this run's, and copy in the reference's trials without the server."""
    folder = state.folder
    if resumed:
        folder.adopt()
    folder.claim(replace=True)
    state.gateway.budget.ledger.keep_in(folder.path / SPEND)
    resume.save(started, folder)
    for task in state.run.tasks:
        kept = {trial.number for trial in task.baseline.trials} if task.baseline else set()
        for number, trial in enumerate(plan.reused.get(task.instance_id, []), 1):
            if number not in kept:
                task.add(plan.recordings.carry_over(trial, number, folder))


async def _run_trials(
    state: _State, plan: Plan, setup: TrialSetup, base: Base, started: resume.Started
) -> None:
    """The planned ones, and then any that the gate asks for. Each task's image is fetched a task ahead."""
    controls = Controls(state.run, state.reference, base, plan.recordings, state.folder.path)
    following = dict(itertools.pairwise(dict.fromkeys(slot.task_id for slot in plan.slots)))

    async def one_trial(slot: Slot) -> tuple[Trial, RunAborted | None]:
        if upcoming := following.pop(slot.task_id, None):
            meanwhile.start_soon(_fetch_image, setup.engine, plan.tasks[upcoming])
        task = plan.tasks[slot.task_id]
        if slot.arm == "control":
            played = await controls.setup_and_recording(setup, task, slot)
            resume.note_control(started, state.run, state.folder)
        else:
            played = setup, await anyio.to_thread.run_sync(plan.recordings.load, slot)
        trial, aborted = await share.paying_for(lambda: run_trial(*played, task, slot, state.folder))
        state.progress.finished(trial)
        return trial, aborted

    async def for_calls(slot: Slot) -> TrialSetup:
        if slot.arm != "control":
            return setup
        on_the_base, _ = await controls.setup_and_recording(setup, plan.tasks[slot.task_id], slot)
        resume.note_control(started, state.run, state.folder)
        return on_the_base

    concurrency = setup.config.max_concurrent or (await setup.engine.machine()).concurrency
    share = ShardBudget(
        state.request, state.run, state.reference, state.suite.tasks, setup, concurrency, state.progress.say
    )
    schedule = Schedule(
        state.run, one_trial, concurrency, state.gateway.budget, state.progress.expect, plan.serial
    )
    if any(task.series for task in plan.tasks.values()):
        from mcpbr_action.run.calls import CallTrials

        whole = state.request.recorder is not None
        schedule.play_calls = CallTrials(
            plan.tasks, for_calls, state.folder, state.progress.finished_together, whole
        ).play
    async with plain_task_group() as meanwhile:
        await schedule.to_a_verdict(plan.slots, state.reference, base.server)
        meanwhile.cancel_scope.cancel()


async def _fetch_image(engine: Engine, task: Task) -> None:
    # If it fails, the task's own trial tries again and reports it.
    with contextlib.suppress(InfraError):
        if task.environment:
            await engine.image(task.environment.image)


def _save(state: _State, run: Run) -> Run:
    request, folder = state.request, state.folder
    try:
        # A run that never reached its trials must not cost the user the last run's.
        if request.resume != "no":
            folder.adopt()
        folder.claim(replace=False)
        if run.shard and state.reference:
            folder.save_record(REFERENCE, state.reference)
        write_outputs(folder, run, request.copies)
        for name, content in state.suite.exports(run, folder.path).items():
            folder.save(name, content)
    except UsageError:
        raise
    except Exception as error:
        run.problems.append(problem_of(error, "The results were not saved").redacted(request.project.redact))
    return run
