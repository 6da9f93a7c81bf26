"""One try at a trial. Both arms run through here, and the server is all that differs."""

import contextlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import anyio

from mcpbr_action.agents.clock import Clock
from mcpbr_action.agents.interface import Agent, Assignment
from mcpbr_action.config.settings import Config
from mcpbr_action.model.gateway import Gateway
from mcpbr_action.model.tools import AgentTool, offered
from mcpbr_action.record.server_info import Tool
from mcpbr_action.record.transcript import ServerView, ToolResult, Transcript
from mcpbr_action.record.trial import Arm
from mcpbr_action.replay.conversation import Conversation
from mcpbr_action.replay.judge import RecordedJudge
from mcpbr_action.runner.evidence import Evidence
from mcpbr_action.sandbox.interface import Engine, Sandbox
from mcpbr_action.server.interface import ServerSession
from mcpbr_action.server.launcher import Server
from mcpbr_action.tasks.task import Attempt, Grade, Task
from mcpbr_action.util.errors import InfraError, NeedsLiveRun, RunAborted, ServerFault, UsageError, own_fault
from mcpbr_action.util.json_data import Json
from mcpbr_action.util.secrets import Redactor
from mcpbr_action.util.text import fill

DEFAULT_AGENT_SECONDS = 600


@dataclass(frozen=True)
class Bench:
    """What all of a run's trials share."""

    config: Config
    engine: Engine
    server: Server
    agent_for: Callable[[Task], Agent]
    gateway: Gateway
    redact: Redactor
    began: Callable[[str, Arm, Transcript], None] = lambda task_id, arm, transcript: None

    async def attempt(self, task: Task, arm: Arm, evidence: Evidence) -> None:
        """Fill in `evidence`, however the try ends."""
        try:
            await self._attempt(task, arm, self.server if arm == "mcp" else None, evidence)
        except ServerFault as fault:
            evidence.grade, evidence.server_fault = Grade(passed=False, reason=str(fault)), True
            evidence.logs.setdefault("server-stderr.txt", fault.log)
        except NeedsLiveRun:
            evidence.needs_live_run = True
        except InfraError as error:
            evidence.end_with(error)
        except UsageError as mistake:
            evidence.end_with(RunAborted(str(mistake), mistake.log))
        except Exception as error:
            evidence.end_with(own_fault(error))

    async def _attempt(self, task: Task, arm: Arm, server: Server | None, evidence: Evidence) -> None:
        async with contextlib.AsyncExitStack() as stack:
            sandbox, start = None, ""
            if task.environment:
                environment = await self.agent_for(task).equip(task.environment)
                sandbox = await stack.enter_async_context(
                    self.engine.sandbox(environment, share_workdir=True)
                )
                start = await task.verifier.prepare(sandbox)
            began = anyio.current_time()
            # The server is gone before grading, so it never sees a hidden test.
            async with server.start(task, sandbox) if server else contextlib.nullcontext() as session:
                try:
                    await self._solve(task, sandbox, session, evidence, anyio.current_time() - began)
                finally:
                    if session:
                        evidence.logs["server-stderr.txt"] = session.stderr
            earlier = evidence.replay.recording.transcript.judged if evidence.replay else {}
            judge = RecordedJudge(
                self.gateway,
                evidence.meter,
                evidence.transcript,
                earlier,
                self.config.replay.ignore,
                self.redact,
            )
            evidence.grade = await _grade(
                task, Attempt(arm, evidence.transcript, sandbox, start, self.engine, judge)
            )

    async def _solve(
        self,
        task: Task,
        sandbox: Sandbox | None,
        session: ServerSession | None,
        evidence: Evidence,
        starting: float,
    ) -> None:
        config, server = self.config, self.config.mcp_server
        clock = Clock(config.timeout_seconds or task.timeout or DEFAULT_AGENT_SECONDS)
        conversation = Conversation(self.gateway, evidence.meter, clock, self.redact, evidence.replay)
        evidence.transcript = conversation.transcript
        self.began(task.id, "mcp" if session else "baseline", conversation.transcript)
        server_tools: list[AgentTool] = []
        if session:
            view = self._view(session)
            shared = sandbox if task.shell and server.command else None
            prepares = server.setup_command or "workdir" in server.placeholders
            await conversation.meet(view, shared, starting if prepares else None)
            server_tools = _server_tools(task, view.tools, session, conversation)
            clock.set(0)
        words = {"problem_statement": task.statement, "workdir": sandbox.workdir if sandbox else ""}
        assignment = Assignment(
            task=task,
            prompt=fill(config.agent_prompt or task.prompt, words),
            sandbox=sandbox,
            model=conversation,
            max_turns=task.max_turns or config.max_iterations,
            server_tools=server_tools,
            server_instructions=session.info.instructions if session else "",
            server_name=server.name if session else "",
            server_prompt=server.system_prompt_append if session else "",
            server_displaces=server.disallowed_native_tools if session else [],
            recorded=conversation.recorded,
            observed=conversation.observed,
        )
        try:
            with clock.scope:
                evidence.stop = await self.agent_for(task).solve(assignment)
        finally:
            evidence.seconds = clock.elapsed
        evidence.stop = evidence.stop or "time_limit"
        if task.max_turns and evidence.stop == "turn_limit":
            # By the benchmark's own rules, this is how a trial ends.
            evidence.stop = "finished"

    def _view(self, session: ServerSession) -> ServerView:
        server = self.config.mcp_server
        # To the agent, the options for this arm alone are part of what the server brings.
        said = [session.info.instructions, server.system_prompt_append, *server.disallowed_native_tools]
        return ServerView(
            instructions="\n".join(filter(None, said)), tools=offered(server.name, session.info.tools)
        )


def _server_tools(
    task: Task, tools: Mapping[str, Tool], session: ServerSession, conversation: Conversation
) -> list[AgentTool]:
    injections = ToolResult.of(task.injection).content if task.injection else []

    def agent_tool(name: str, tool: Tool) -> AgentTool:
        async def call(arguments: Json) -> ToolResult:
            result = await session.call(tool.name, arguments)
            if injections:
                result.content.append(injections.pop())
            return result

        offer = AgentTool(name, tool.description, tool.input_schema, call)
        return conversation.recorded(offer, server_name=tool.name)

    return [agent_tool(name, tool) for name, tool in tools.items()]


async def _grade(task: Task, attempt: Attempt) -> Grade:
    """Grading gets its own second try, which needs no second agent."""
    try:
        return await task.verifier.grade(attempt)
    except RunAborted:
        raise
    except InfraError:
        return await task.verifier.grade(attempt)
