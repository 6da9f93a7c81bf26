"""The trials of a pack's calls. One play of its series, on one server, gives a trial to each of them."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import anyio

from mcpbr_action.model.gateway import Meter
from mcpbr_action.record.store import RunFolder
from mcpbr_action.record.transcript import ToolResult, ToolStep, Transcript
from mcpbr_action.record.trial import Slot, Trial
from mcpbr_action.run.evidence import Evidence
from mcpbr_action.run.sealed.unanswered import require_answers
from mcpbr_action.run.trial import TrialSetup, noting_its_end
from mcpbr_action.sandbox.interface import Engine, Sandbox
from mcpbr_action.server.interface import ServerSession, Startable
from mcpbr_action.tasks.scenarios.call_grading import Grader
from mcpbr_action.tasks.scenarios.series import Step
from mcpbr_action.tasks.task import Grade, Task
from mcpbr_action.util.errors import InfraError, RunAborted, ServerFault


@dataclass(frozen=True)
class CallTrials:
    """One play at a time and no agent beside it, since all of them may share a backend."""

    tasks: Mapping[str, Task]
    setup_for: Callable[[Slot], Awaitable[TrialSetup]]
    folder: RunFolder
    finished: Callable[[str, Sequence[Trial]], None]
    whole: bool
    """Go on past the last call that is wanted, as a recording of the series must."""

    async def play(self, slots: Sequence[Slot], enter: Callable[[Trial], None]) -> list[Slot]:
        """Play those of `slots` that are calls, and return the others. Raises RunAborted."""
        for together in _plays(self.tasks, slots):
            setup, task = await self.setup_for(together[0]), self.tasks[together[0].task_id]
            wanted = None if self.whole else {slot.task_id for slot in together}
            played = await play_series(setup.server, setup.engine, task, wanted)
            trials = [played[s.task_id].trial(s, played[s.task_id].seconds, setup.redact) for s in together]
            try:
                with anyio.CancelScope(shield=True):
                    await anyio.to_thread.run_sync(self._save, trials, played)
            except InfraError as unsaved:
                raise RunAborted(f"{unsaved} Make room, and go on with --resume.") from None
            self.finished(task.recorded_as, trials)
            for trial in trials:
                enter(trial)
            for evidence in played.values():
                if isinstance(evidence.error, RunAborted):
                    raise evidence.error
        return [slot for slot in slots if not self.tasks[slot.task_id].series]

    def _save(self, trials: Sequence[Trial], played: Mapping[str, Evidence]) -> None:
        for trial in trials:
            self.folder.save_trial(trial, played[trial.task_id].transcript, played[trial.task_id].files())


def _plays(tasks: Mapping[str, Task], slots: Sequence[Slot]) -> Iterator[list[Slot]]:
    """A call's first slot goes into its series' first play, its second into the second, and so on."""
    plays: dict[tuple[str, str, int], list[Slot]] = defaultdict(list)
    placed: dict[tuple[str, str], int] = defaultdict(int)
    for slot in slots:
        if series := tasks[slot.task_id].series:
            placed[slot.task_id, slot.arm] += 1
            plays[series.name, slot.arm, placed[slot.task_id, slot.arm]].append(slot)
    yield from plays.values()


def by_series(tasks: Sequence[Task]) -> list[list[Task]]:
    """Those that are calls."""
    found: dict[str, list[Task]] = defaultdict(list)
    for task in tasks:
        if task.series:
            found[task.series.name].append(task)
    return list(found.values())


async def play_series(
    server: Startable,
    engine: Engine,
    task: Task,
    wanted: set[str] | None = None,
    until_one_fails: Collection[str] = (),
) -> dict[str, Evidence]:
    """Make the calls of `task`'s series, up to the last that is `wanted`. Returns how each went, by id."""
    assert task.series
    steps = task.series.steps
    last = max(at for at, step in enumerate(steps) if wanted is None or step.call.id in wanted)
    for _ in range(2):
        play, end = _Play(server, task, steps[: last + 1], until_one_fails), Evidence(Meter(), None)
        with noting_its_end(end):
            async with task.fresh_sandbox(engine, server.services) as (sandbox, _):
                while play.next_step:
                    await play.on_a_fresh_server(sandbox)
        # Once a call has been made, to begin again would repeat what it wrote.
        if play.done or not end.error or isinstance(end.error, RunAborted):
            break
    return {s.call.id: play.done.get(s.call.id) or replace(end, transcript=Transcript()) for s in play.steps}


class _Play:
    def __init__(
        self, server: Startable, task: Task, steps: Sequence[Step], decisive: Collection[str]
    ) -> None:
        """It ends early if one of the `decisive` calls fails."""
        self.steps = steps
        self._decisive = decisive
        self.done: dict[str, Evidence] = {}
        self._server = server
        self._grader = Grader()
        self._running: Step | None = None
        self._task = self._with_the_calls_replies(task)

    @property
    def next_step(self) -> Step | None:
        return self.steps[len(self.done)] if len(self.done) < len(self.steps) else None

    def _with_the_calls_replies(self, task: Task) -> Task:
        owners = [step for step in self.steps for _ in step.call.replies]
        if not (owners and task.upstream):
            return task
        script = replace(
            task.upstream,
            by_hand=[*(each for step in self.steps for each in step.call.replies), *task.upstream.by_hand],
            is_open=lambda index: index >= len(owners) or owners[index] is self._running,
        )
        return replace(task, upstream=script)

    async def on_a_fresh_server(self, sandbox: Sandbox | None) -> None:
        """Until the calls are done, or one of them crashes or hangs it."""
        async with self._server.start(self._task, sandbox) as session:
            require_answers(self._task, session.requests)
            while step := self.next_step:
                evidence = self.done[step.call.id] = await self._make(step, session)
                if evidence.outcome == "failed":
                    evidence.logs["server-stderr.txt"] = session.stderr
                    if step.call.id in self._decisive:
                        self.steps = self.steps[: len(self.done)]
                if evidence.server_fault:
                    return

    async def _make(self, step: Step, session: ServerSession) -> Evidence:
        evidence = Evidence(Meter(), None, transcript=Transcript(results_as_written=False))
        if obstacle := self._grader.obstacle(step, session.info.tools):
            evidence.grade = obstacle
            return evidence
        arguments = self._grader.arguments(step, session.info.tools)
        began, earlier, self._running = anyio.current_time(), len(session.requests), step
        try:
            result = await session.call(step.call.tool, arguments)
        except ServerFault as fault:
            result, evidence.server_fault = ToolResult.of(str(fault), is_error=True), True
        finally:
            evidence.seconds, self._running = anyio.current_time() - began, None
        made = ToolStep(
            start=0,
            seconds=evidence.seconds,
            name=step.call.tool,
            on_server=True,
            arguments=session.masks.hide(arguments),
            result=result,
        )
        requests = [each.model_copy(update={"call": 0}) for each in session.requests[earlier:]]
        evidence.transcript.steps, evidence.transcript.requests = [made], requests
        if evidence.server_fault:
            self._grader.forget(step.call)
            evidence.grade = Grade(passed=False, reason=result.text)
        else:
            evidence.grade = self._grader.grade(step, made, requests, session.masks)
        return evidence
