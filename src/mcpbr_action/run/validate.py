"""Finds the tasks that cannot tell a right answer from none. No model is called."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import anyio

from mcpbr_action.record.server_info import Tool
from mcpbr_action.record.transcript import ToolStep, Transcript
from mcpbr_action.run.calls import by_series, play_series
from mcpbr_action.run.engine_and_server import handshake, open_engine_and_server
from mcpbr_action.run.request import RunRequest
from mcpbr_action.sandbox.interface import Engine, Sandbox
from mcpbr_action.server.launcher import Server
from mcpbr_action.tasks.suite import load_suite
from mcpbr_action.tasks.task import Attempt, Grade, Task
from mcpbr_action.tasks.verifier_steps import UnsoundTask
from mcpbr_action.util.concurrency import plain_task_group
from mcpbr_action.util.errors import InfraError
from mcpbr_action.util.text import one_line, plural

State = Literal["sound", "unsound", "wrong rubric", "failing", "no reference solution", "error"]


@dataclass(frozen=True)
class Soundness:
    task_id: str
    state: State
    reason: str = ""
    mistakes: Sequence[str] = ()

    def __str__(self) -> str:
        head = f"{one_line(self.task_id)}: {self.state}. {one_line(self.reason, 500)}".rstrip()
        return "\n  ".join([head, *(one_line(each, 500) for each in self.mistakes)])


async def validate(request: RunRequest, say: Callable[[str], None]) -> list[Soundness]:
    """Raises ServerFault if the server does not start."""
    project = request.project
    suite = await anyio.to_thread.run_sync(load_suite, project, abandon_on_cancel=True)
    for line in suite.ignored:
        say(line)
    found: dict[str, Soundness] = {}
    async with open_engine_and_server(request, suite, say) as (engine, server):
        first = next(iter(suite.tasks), None)
        info = await handshake(server, engine, first and replace(first, env={}))
        say(f"The config loads, and the server starts with {plural(len(info.tools), 'tool')}.")
        validator = _Validator(engine, server, info.tools)
        limit = anyio.CapacityLimiter(project.config.max_concurrent or (await engine.machine()).concurrency)

        async def examine(task: Task) -> None:
            async with limit:
                found[task.id] = await validator.examine(task)
            say(str(found[task.id]))

        async with plain_task_group() as group:
            for task in suite.tasks:
                if not (task.series or task.serial):
                    group.start_soon(examine, task)
        for task in suite.tasks:
            if task.serial and not task.series:
                await examine(task)
        for calls in by_series(suite.tasks):
            found |= await validator.examine_calls(calls)
            for task in calls:
                say(str(found[task.id]))
    return [found[task.id] for task in suite.tasks]


def summary(found: Sequence[Soundness], already_excluded: Sequence[str]) -> str:
    counts = Counter(each.state for each in found)
    states = ", ".join(f"{state}: {count:,}" for state, count in counts.most_common())
    lines = [f"{plural(len(found), 'task')} ({states})." if found else "There are no tasks."]
    if counts["error"]:
        lines.append("An error says nothing about its task; remove its cause and validate again.")
    if counts["wrong rubric"]:
        lines.append("A check that names what the server lacks tests nothing; correct it or remove it.")
    if unsound := [each.task_id for each in found if each.state == "unsound"]:
        lines += [
            "To leave the unsound tasks out of both arms, put this in the config:",
            "",
            "exclude_task_ids:",
        ]
        lines += [f"  - {json.dumps(each, ensure_ascii=False)}" for each in (*already_excluded, *unsound)]
    return "\n".join(lines)


def exit_status(found: Sequence[Soundness]) -> int:
    states = {each.state for each in found}
    return 1 if states & {"unsound", "wrong rubric", "failing"} else 3 if "error" in states else 0


@dataclass(frozen=True)
class _Validator:
    engine: Engine
    server: Server
    tools: Sequence[Tool]

    async def examine(self, task: Task, tries: int = 2) -> Soundness:
        try:
            return await self._examine(task)
        except UnsoundTask as flaw:
            return Soundness(task.id, "unsound", str(flaw))
        except InfraError as error:
            return (
                await self.examine(task, tries - 1) if tries > 1 else Soundness(task.id, "error", str(error))
            )

    async def examine_calls(self, calls: Sequence[Task]) -> dict[str, Soundness]:
        """They are their own reference solution, so they are really made."""
        played = await play_series(self.server, self.engine, calls[0], {task.id for task in calls})
        found = {}
        for task in calls:
            made = played[task.id]
            if mistakes := await self._misnamed(task):
                found[task.id] = Soundness(task.id, "wrong rubric", mistakes=mistakes)
            elif made.grade:
                found[task.id] = Soundness(
                    task.id, "sound" if made.grade.passed else "failing", made.grade.reason
                )
            else:
                found[task.id] = Soundness(task.id, "error", made.reason)
        return found

    async def _examine(self, task: Task) -> Soundness:
        if mistakes := await self._misnamed(task):
            return Soundness(task.id, "wrong rubric", mistakes=mistakes)
        solved = await self._grade(task, solve=True)
        if solved and not solved.passed:
            return Soundness(task.id, "unsound", f"Its reference solution fails. {solved.reason}")
        # Other tasks grade the agent's words, which may take a model, or may rightly ask it to hold back.
        if solved or task.has_workspace:
            idle = await self._grade(task, solve=False)
            if idle and idle.passed:
                return Soundness(task.id, "unsound", "It passes when the agent does nothing.")
        return Soundness(task.id, "sound" if solved else "no reference solution")

    async def _misnamed(self, task: Task) -> Sequence[str]:
        mistakes = task.misnamed(self.tools)
        if mistakes and (self.server.config.placeholders or task.env):
            # A server that is given the task's folder or variables may take its tools from there.
            return task.misnamed((await handshake(self.server, self.engine, task)).tools)
        return mistakes

    async def _grade(self, task: Task, *, solve: bool) -> Grade | None:
        """A trial with the reference solution or nothing in place of an agent. None if there is none."""
        async with task.fresh_sandbox(self.engine, self.server.services) as (sandbox, start):
            transcript = Transcript()
            if solve and not await self._solve(task, sandbox, transcript):
                return None
            return await task.verifier.grade(Attempt("mcp", transcript, sandbox, start, self.engine))

    async def _solve(self, task: Task, sandbox: Sandbox | None, transcript: Transcript) -> bool:
        if not task.solution_calls:
            return sandbox is not None and await task.verifier.solve(sandbox)
        async with self.server.start(task, sandbox) as session:
            for name, arguments in task.solution_calls:
                # An earlier call may bring the tool.
                if all(tool.name != name for tool in session.info.tools):
                    return False
                result = await session.call(name, arguments)
                transcript.steps.append(
                    ToolStep(
                        start=0, seconds=0, name=name, on_server=True, arguments=arguments, result=result
                    )
                )
        return True
