"""One trial. Both arms run through here, and the server is all that differs."""

import contextlib
import functools
from dataclasses import dataclass, field

import anyio

from mcpbr_action.core.clock import Clock
from mcpbr_action.core.config import Config
from mcpbr_action.core.containers import Engine, Sandbox
from mcpbr_action.core.errors import InfraError, RunAborted, ServerFault
from mcpbr_action.core.protocols import Agent, AgentTool, Assignment, Server, ServerSession
from mcpbr_action.core.secrets import Redactor
from mcpbr_action.core.task import Attempt, Grade, Task
from mcpbr_action.core.text import fill, one_line
from mcpbr_action.core.transcript import ToolStep, Transcript
from mcpbr_action.core.trial import Slot, Stop, ToolUse, Trial
from mcpbr_action.llm.conversation import Conversation
from mcpbr_action.llm.gateway import Gateway, Meter
from mcpbr_action.llm.tools import offered
from mcpbr_action.store import RunFolder, trial_folder

DEFAULT_AGENT_SECONDS = 600
TRIES = 2
_TESTS_NAMED = 10


@dataclass
class _Evidence:
    """Gathered as a trial goes, so that it survives whatever ends the trial."""

    meter: Meter
    """Shared by all tries, as each was paid for."""
    transcript: Transcript = field(default_factory=Transcript)
    server_fault: bool = False
    files: dict[str, bytes] = field(default_factory=dict)
    stop: Stop | None = None
    seconds: float = 0.0
    grade: Grade | None = None
    error: InfraError | None = None


@dataclass(frozen=True)
class TrialRunner:
    config: Config
    engine: Engine
    server: Server
    agent: Agent
    gateway: Gateway
    folder: RunFolder
    redact: Redactor

    async def run(self, task: Task, slot: Slot) -> tuple[Trial, RunAborted | None]:
        """Attempt, grade and save. The second value says why no later trial should start."""
        began = anyio.current_time()
        meter = Meter()
        for _ in range(TRIES):
            evidence = _Evidence(meter)
            try:
                await self._attempt(task, self.server if slot.arm == "mcp" else None, slot, evidence)
            except ServerFault as fault:
                evidence.grade, evidence.server_fault = Grade(passed=False, reason=str(fault)), True
                evidence.files.setdefault("server-stderr.txt", fault.log.encode(errors="replace"))
            except InfraError as error:
                evidence.error = error
                evidence.files["error.txt"] = f"{error}\n{error.log}".encode(errors="replace")
            # Once the agent has finished, another try would pay for it again and meet the same verifier.
            if evidence.grade or evidence.stop or isinstance(evidence.error, RunAborted):
                break
        trial = self._trial(slot, evidence, anyio.current_time() - began)
        with anyio.CancelScope(shield=True):
            await anyio.to_thread.run_sync(self.folder.save_trial, trial, evidence.transcript, evidence.files)
        return trial, evidence.error if isinstance(evidence.error, RunAborted) else None

    async def _attempt(self, task: Task, server: Server | None, slot: Slot, evidence: _Evidence) -> None:
        async with contextlib.AsyncExitStack() as stack:
            sandbox, start = None, ""
            if task.environment:
                sandbox = await stack.enter_async_context(
                    self.engine.sandbox(task.environment, share_workdir=True)
                )
                start = await task.verifier.prepare(sandbox)
            # The server is gone before grading, so it never sees a hidden test.
            async with server.start(task, sandbox) if server else contextlib.nullcontext() as session:
                try:
                    await self._solve(task, sandbox, session, evidence)
                finally:
                    if session:
                        evidence.files["server-stderr.txt"] = session.stderr.encode(errors="replace")
            evidence.grade = await _grade(
                task, Attempt(slot.arm, evidence.transcript, sandbox, start, self.engine)
            )

    async def _solve(
        self, task: Task, sandbox: Sandbox | None, session: ServerSession | None, evidence: _Evidence
    ) -> None:
        clock = Clock(self.config.timeout_seconds or task.timeout or DEFAULT_AGENT_SECONDS)
        conversation = Conversation(self.gateway, evidence.meter, clock, self.redact)
        evidence.transcript = conversation.transcript
        words = {"problem_statement": task.statement, "workdir": sandbox.workdir if sandbox else ""}
        assignment = Assignment(
            task=task,
            prompt=fill(self.config.agent_prompt or task.prompt, words),
            sandbox=sandbox,
            model=conversation,
            max_turns=self.config.max_iterations,
            server_tools=self._server_tools(session, conversation) if session else [],
            server_instructions=session.info.instructions if session else "",
            recorded=conversation.recorded,
        )
        try:
            with clock.scope:
                evidence.stop = await self.agent.solve(assignment)
        finally:
            evidence.seconds = clock.elapsed
        evidence.stop = evidence.stop or "time_limit"

    def _server_tools(self, session: ServerSession, conversation: Conversation) -> list[AgentTool]:
        return [
            conversation.recorded(
                AgentTool(
                    name, tool.description, tool.input_schema, functools.partial(session.call, tool.name)
                ),
                server_name=tool.name,
            )
            for name, tool in offered(self.config.mcp_server.name, session.info.tools).items()
        ]

    def _trial(self, slot: Slot, evidence: _Evidence, wall_seconds: float) -> Trial:
        grade = evidence.grade or Grade(passed=False, reason=str(evidence.error))
        evidence.files |= {name: text.encode(errors="replace") for name, text in grade.files.items()}
        if grade.patch:
            evidence.files["patch.diff"] = grade.patch
        if grade.failing_tests:
            evidence.files["failing-tests.txt"] = "\n".join([*grade.failing_tests, ""]).encode(
                errors="replace"
            )
        steps = evidence.transcript.tool_steps
        return Trial(
            **slot.model_dump(),
            outcome="error" if evidence.grade is None else "passed" if grade.passed else "failed",
            reason=one_line(self.redact(grade.reason), 500),
            server_fault=evidence.server_fault,
            stop=evidence.stop,
            usage=evidence.meter.usage,
            cost=self.gateway.tariff.shown(evidence.meter.charge),
            turns=len(evidence.transcript.model_steps),
            seconds=round(evidence.seconds, 3),
            wall_seconds=round(wall_seconds, 3),
            server_tools=_tool_use([step for step in steps if step.on_server]),
            builtin_tools=_tool_use([step for step in steps if not step.on_server]),
            failing_tests=list(grade.failing_tests[:_TESTS_NAMED]),
            test_counts=dict(grade.test_counts),
            patch_generated=bool(grade.patch),
            patch_applied=grade.patch_applied,
            folder=trial_folder(slot.task_id, slot.arm, slot.number),
        )


async def _grade(task: Task, attempt: Attempt) -> Grade:
    """Grading gets its own second try, which needs no second agent."""
    try:
        return await task.verifier.grade(attempt)
    except RunAborted:
        raise
    except InfraError:
        return await task.verifier.grade(attempt)


def _tool_use(steps: list[ToolStep]) -> dict[str, ToolUse]:
    uses: dict[str, ToolUse] = {}
    for step in steps:
        use = uses.setdefault(step.name, ToolUse())
        use.calls += 1
        if step.result.is_error:
            use.errors += 1
            use.sample_error = use.sample_error or one_line(step.result.text)
    return uses
