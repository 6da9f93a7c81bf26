"""How good a suite is: each tool is broken in turn, to see whether a call or a scenario then fails."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from functools import partial

import anyio

from mcpbr_action.agents.builtin import BuiltinAgent
from mcpbr_action.checks.tool_effects import may_write
from mcpbr_action.model.gateway import Gateway
from mcpbr_action.record.base import Origin
from mcpbr_action.record.server_info import Tool
from mcpbr_action.record.transcript import ToolResult, ToolStep, Transcript
from mcpbr_action.record.trial import Slot
from mcpbr_action.replay.recordings import Recording
from mcpbr_action.report.wording import money
from mcpbr_action.run.calls import by_series, play_series
from mcpbr_action.run.engine_and_server import handshake, open_engine_and_server
from mcpbr_action.run.evidence import Evidence
from mcpbr_action.run.request import RunRequest
from mcpbr_action.run.trial import TrialSetup, play_trial
from mcpbr_action.sandbox.interface import Engine
from mcpbr_action.server.altered import Break, BreakKind, BrokenServer
from mcpbr_action.server.launcher import Server
from mcpbr_action.tasks.suite import load_suite
from mcpbr_action.tasks.task import Task
from mcpbr_action.util.concurrency import plain_task_group
from mcpbr_action.util.errors import BudgetSpent, RunAborted, UsageError
from mcpbr_action.util.json_data import Json
from mcpbr_action.util.text import first_few, one_line, plural

_OF_A_READER: tuple[BreakKind, ...] = ("error", "nonsense", "empty")
_OF_A_WRITER: tuple[BreakKind, ...] = ("error", "no effect")
_DOES: dict[BreakKind, str] = {
    "error": "fails",
    "nonsense": "returns nonsense",
    "empty": "returns nothing",
    "no effect": "only pretends to work",
}
_NO_KEY = "There is no model key, so no scenario was tried."


@dataclass
class Tried:
    """One break of one tool."""

    tool: str
    kind: BreakKind
    reached_by: list[str] = field(default_factory=list)
    """The tasks that call the tool, and pass while it is whole."""
    noticed_by: str = ""
    doubt: str = ""
    """Why it is not known whether a task would notice."""


@dataclass(frozen=True)
class Strength:
    breaks: Sequence[Tried]
    left_out: dict[str, str]
    """By task, why it fails with nothing broken, so that its failure would show nothing."""
    spent: float | None

    @property
    def noticed(self) -> list[Tried]:
        return [each for each in self.breaks if each.noticed_by]

    @property
    def missed(self) -> list[Tried]:
        return [each for each in self.breaks if not (each.noticed_by or each.doubt)]

    @property
    def unknown(self) -> list[Tried]:
        return [each for each in self.breaks if each.doubt and not each.noticed_by]

    @property
    def share(self) -> float:
        """Of all breaks, those that are known to be noticed."""
        return len(self.noticed) / len(self.breaks)


async def break_each_tool(request: RunRequest, say: Callable[[str], None]) -> Strength:
    """With the selected calls and scenarios, within `budget`. Raises ServerFault for a failed start."""
    project = request.project
    suite = await anyio.to_thread.run_sync(load_suite, project, abandon_on_cancel=True)
    # A benchmark's tasks are not expected to pass.
    suite = replace(suite, tasks=[task for task in suite.tasks if task.must_pass])
    if not suite.tasks:
        raise UsageError("No call or scenario could notice a broken tool; name a pack in `scenarios`.")
    async with (
        aclosing(Gateway(project.config, request.environ, say)) as gateway,
        open_engine_and_server(request, suite, say) as (engine, server),
    ):
        tools = await _tools(server, engine, suite.tasks)
        if not tools:
            raise UsageError("The server has no tool to break.")
        # One build gives every answer, so a replay takes a new id or time for what it is.
        setup = TrialSetup(
            project.config, engine, server, lambda _: BuiltinAgent(), gateway, project.redact, build="same"
        )
        breaker = _Breaker(setup, request.origin, tools, say)
        for calls in by_series(suite.tasks):
            await breaker.try_calls(calls)
        await breaker.try_scenarios([task for task in suite.tasks if not task.series])
        return Strength(breaker.breaks, breaker.left_out, gateway.spent)


async def _tools(server: Server, engine: Engine, tasks: Sequence[Task]) -> list[Tool]:
    """With those that only some task's variables bring."""
    starts = {frozenset(task.env.items()): task for task in [replace(tasks[0], env={}), *reversed(tasks)]}
    listed = [tool for task in starts.values() for tool in (await handshake(server, engine, task)).tools]
    return list({tool.name: tool for tool in listed}.values())


def _kinds(tool: Tool) -> Sequence[BreakKind]:
    """What matters of a writer is what it does, and of a reader what it says."""
    return _OF_A_WRITER if may_write(tool) and not tool.annotations.get("readOnlyHint") else _OF_A_READER


class _Breaker:
    def __init__(
        self, setup: TrialSetup, origin: Origin, tools: Sequence[Tool], say: Callable[[str], None]
    ) -> None:
        self.breaks = [Tried(tool.name, kind) for tool in tools for kind in _kinds(tool)]
        self.left_out: dict[str, str] = {}
        self._setup = setup
        self._origin = origin
        self._say = say
        self._recordings: dict[str, Recording] = {}
        self._seats = anyio.CapacityLimiter(1)

    @property
    def _open(self) -> list[Tried]:
        return [each for each in self.breaks if not each.noticed_by]

    async def try_calls(self, calls: Sequence[Task]) -> None:
        """Twice with nothing broken, since a call may fail only on what an earlier play has left behind."""
        self._say(f"Breaking the tools under {plural(len(calls), 'call')} of {calls[0].recorded_as}.")
        play = partial(play_series, engine=self._setup.engine, task=calls[0], wanted={t.id for t in calls})
        plays = [await play(self._setup.server) for _ in range(2)]
        sound = [task.id for task in calls if all(self._is_sound(task, each[task.id]) for each in plays)]
        steps = [step for made in plays[-1].values() for step in made.transcript.server_calls]
        for tried in self._open:
            if not (sound and any(step.name == tried.tool for step in steps)):
                continue
            tried.reached_by += [name for name in sound if _calls(plays[-1][name].transcript, tried.tool)]
            # A break may leave data behind, on which any play would fail. A whole one may clear it away.
            for _ in range(2):
                whole = await play(self._setup.server)
                if not (spoilt := next((name for name in sound if whole[name].outcome != "passed"), None)):
                    break
            else:
                tried.doubt = (
                    f"After an earlier break, `{spoilt}` fails with nothing broken; add a `teardown`."
                )
                continue
            played = await play(self._broken(tried, steps), until_one_fails=set(sound))
            if first := next((name for name in sound if played[name].outcome != "passed"), None):
                self._enter(tried, first, played[first])

    async def try_scenarios(self, scenarios: Sequence[Task]) -> None:
        """Only for what no call has noticed, since these cost money."""
        if not (scenarios and self._open):
            return
        if not self._setup.gateway.has_key:
            self._doubt(_NO_KEY)
            return
        config = self._setup.config
        count = plural(len(scenarios), "scenario")
        self._say(f"Breaking the tools under {count}. The budget is ${config.budget:g}.")
        at_once = config.max_concurrent or (await self._setup.engine.machine()).concurrency
        await self._try_side_by_side([task for task in scenarios if not task.serial], at_once)
        if self._open:
            await self._try_side_by_side([task for task in scenarios if task.serial], 1)

    async def _try_side_by_side(self, scenarios: Sequence[Task], at_once: int) -> None:
        self._seats.total_tokens = at_once
        async with plain_task_group() as group:
            for task in scenarios:
                group.start_soon(self._record, task)
        async with plain_task_group() as group:
            for tried in self._open:
                group.start_soon(self._try_on_scenarios, tried, scenarios)

    async def _record(self, task: Task) -> None:
        """A pass with nothing broken, in two tries. Each break replays it free up to the broken call."""
        async with self._seats:
            evidence = await self._play(self._setup, None, task)
            if evidence.outcome == "failed":
                evidence = await self._play(self._setup, None, task)
        if self._is_sound(task, evidence):
            trial = evidence.trial(_slot(task), 0, self._setup.redact)
            self._recordings[task.id] = Recording(trial, evidence.transcript, self._origin)

    async def _try_on_scenarios(self, tried: Tried, scenarios: Sequence[Task]) -> None:
        recordings = [(task, found) for task in scenarios if (found := self._recordings.get(task.id))]
        reaching = [(task, found) for task, found in recordings if _calls(found.transcript, tried.tool)]
        tried.reached_by += [task.id for task, _ in reaching]
        for task, recording in reaching:
            setup = replace(self._setup, server=self._broken(tried, recording.transcript.server_calls))
            async with self._seats:
                evidence = await self._play(setup, recording, task)
                # A model may fail by chance.
                if evidence.outcome == "failed" and not evidence.wholly_replayed:
                    evidence = await self._play(setup, recording, task)
            if evidence.outcome != "failed" or _calls(evidence.transcript, tried.tool):
                self._enter(tried, task.id, evidence)
            if tried.noticed_by:
                return

    async def _play(self, setup: TrialSetup, recording: Recording | None, task: Task) -> Evidence:
        evidence = await play_trial(setup, recording, task, "mcp")
        if isinstance(evidence.error, RunAborted) and not isinstance(evidence.error, BudgetSpent):
            raise evidence.error
        return evidence

    def _broken(self, tried: Tried, steps: Sequence[ToolStep]) -> BrokenServer:
        """A tool that only pretends gives its real answers, so that nothing but the missing effect shows."""
        own = [step for step in steps if step.name == tried.tool]
        waiting = list(own)

        def pretence(arguments: Json) -> ToolResult:
            step = next((each for each in waiting if each.arguments == arguments), (waiting or own)[0])
            waiting[:] = [each for each in waiting if each is not step] or own
            return step.result.model_copy(deep=True)

        return BrokenServer(self._setup.server, Break(tried.tool, tried.kind, pretence))

    def _is_sound(self, task: Task, whole: Evidence) -> bool:
        if whole.outcome == "failed":
            self.left_out[task.id] = whole.reason
        elif whole.outcome != "passed":
            self._doubt(whole.reason)
        return whole.outcome == "passed"

    def _enter(self, tried: Tried, task_id: str, broken: Evidence) -> None:
        if broken.outcome == "failed":
            tried.noticed_by = task_id
        elif broken.outcome != "passed":
            tried.doubt = tried.doubt or broken.reason

    def _doubt(self, why: str) -> None:
        """A task with no score might have noticed anything."""
        for tried in self._open:
            tried.doubt = tried.doubt or why


def _slot(task: Task) -> Slot:
    return Slot(task_id=task.id, arm="mcp", number=1)


def _calls(transcript: Transcript, tool: str) -> bool:
    return any(step.name == tool for step in transcript.server_calls)


def summary(strength: Strength) -> Iterator[str]:
    noticed, total = len(strength.noticed), len(strength.breaks)
    tools = plural(len({each.tool for each in strength.breaks}), "tool")
    yield f"The suite notices {noticed:,} of {total:,} breaks of {tools} ({100 * noticed // total}%)."
    for tool in dict.fromkeys(each.tool for each in strength.missed if each.reached_by):
        missed = [each for each in strength.missed if each.tool == tool]
        does = " or ".join(_DOES[each.kind] for each in missed)
        yield f"Nothing fails if {_named([tool])} {does}. It is called by {_named(missed[0].reached_by, 3)}."
    if idle := [each.tool for each in strength.missed if not each.reached_by]:
        yield f"No passing task reaches {_named(idle)}."
    for doubt in dict.fromkeys(each.doubt for each in strength.unknown):
        names = [each.tool for each in strength.unknown if each.doubt == doubt]
        yield f"Not known for {plural(len(names), 'break')} of {_named(names)}. {one_line(doubt, 500)}"
    for task_id, reason in strength.left_out.items():
        yield f"{_named([task_id])} was left out, as it fails with nothing broken. {one_line(reason, 500)}"
    if strength.spent != 0:
        yield "Spend unknown." if strength.spent is None else f"Spent {money(strength.spent)}."


def _named(names: Sequence[str], most: int = 30) -> str:
    return first_few([f"`{one_line(name, 80)}`" for name in dict.fromkeys(names)], most)
