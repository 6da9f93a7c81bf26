"""A trial, step by step. Both arms run through here, and the server is all that differs."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from itertools import starmap

import anyio

from mcpbr_action.agents.interface import Agent, Assignment
from mcpbr_action.agents.user import message_in, question
from mcpbr_action.checks.unstable_parts import Unstable
from mcpbr_action.config.server import ServerConfig
from mcpbr_action.config.settings import DEFAULT_AGENT_SECONDS, Config
from mcpbr_action.model.gateway import Gateway, Meter
from mcpbr_action.model.tools import AgentTool, offered
from mcpbr_action.record.server_info import Tool
from mcpbr_action.record.store import RECORDING, RunFolder
from mcpbr_action.record.transcript import ServerView, ToolResult, ToolStep, Transcript
from mcpbr_action.record.trial import Arm, Difference, Slot, Trial
from mcpbr_action.replay import second_answers
from mcpbr_action.replay.clock import Clock
from mcpbr_action.replay.conversation import Conversation, RecordedJudge
from mcpbr_action.replay.playback import Replay, StaleRecording
from mcpbr_action.replay.recordings import Recording
from mcpbr_action.run.evidence import Evidence
from mcpbr_action.run.sealed.unanswered import require_answers
from mcpbr_action.sandbox.interface import Engine, Sandbox
from mcpbr_action.server.interface import ServerSession, Startable
from mcpbr_action.tasks.task import Attempt, Grade, PlayedUser, Task
from mcpbr_action.util.errors import (
    EngineLost,
    InfraError,
    McpbrError,
    ModelRefused,
    ModelStalled,
    NeedsLiveRun,
    NeedsRecording,
    RunAborted,
    ServerFault,
    UsageError,
    own_fault,
)
from mcpbr_action.util.json_data import Json
from mcpbr_action.util.masks import Masks
from mcpbr_action.util.secrets import Redactor
from mcpbr_action.util.text import fill


@dataclass(frozen=True)
class TrialSetup:
    """What all of a run's trials share."""

    config: Config
    engine: Engine
    server: Startable
    agent_for: Callable[[Task], Agent]
    gateway: Gateway
    redact: Redactor
    began: Callable[[str, Arm, Transcript], None] = lambda task_id, arm, transcript: None
    unstable: Unstable | None = None
    build: str = ""
    """A fingerprint of the server, where its code is known."""
    asks_again: bool = False
    """Whether to gather evidence of what is volatile, for the runs that will replay this one."""


async def run_trial(
    setup: TrialSetup, recording: Recording | None, task: Task, slot: Slot, folder: RunFolder
) -> tuple[Trial, RunAborted | None]:
    """Play it, from its recording if there is one, and save it. The second value says why no other should."""
    began = anyio.current_time()
    # To the agent and the verifier, a control is a trial with a server like any other.
    arm: Arm = "mcp" if slot.arm == "control" else slot.arm
    setup = replace(setup, asks_again=setup.asks_again and slot.arm == "mcp" and not slot.confirming)
    if setup.asks_again and slot.number == 2 and task.environment and not (task.shell or recording):
        # Scenarios that are set up in the same second would hide what in their folder follows the clock.
        await anyio.sleep(second_answers.SECONDS_APART)
    # So would services that all start from one saved set-up.
    task = replace(task, sets_up_services_again=setup.asks_again and slot.number == 2)
    evidence = await play_trial(setup, recording, task, arm)
    if evidence.replay and evidence.wholly_replayed:
        evidence.replay.see_outcome(evidence.outcome)
    if setup.asks_again and evidence.grade and _may_repeat_writes(setup, task):
        await _ask_a_fresh_server(setup, task, evidence.transcript)

    trial, files = evidence.trial(slot, anyio.current_time() - began, setup.redact), evidence.files()
    if recording and trial.difference:
        files[RECORDING] = recording.transcript.model_dump_json().encode()
    try:
        with anyio.CancelScope(shield=True):
            await anyio.to_thread.run_sync(folder.save_trial, trial, evidence.transcript, files)
    except InfraError as unsaved:
        # Its outcome still counts, but later trials would be paid for and leave nothing.
        return trial, RunAborted(f"{unsaved} Make room, and go on with --resume.")
    return trial, evidence.error if isinstance(evidence.error, RunAborted) else None


async def play_trial(setup: TrialSetup, recording: Recording | None, task: Task, arm: Arm) -> Evidence:
    """From its recording for as long as that holds. Nothing is saved."""
    meter = Meter(time_limit=_time_limit(setup.config, task))
    evidence = await _attempt_with_one_retry(setup, task, arm, meter, recording, None)
    if isinstance(evidence.error, StaleRecording):
        return await _attempt_with_one_retry(setup, task, arm, meter, None, evidence.difference)
    return evidence


def _may_repeat_writes(setup: TrialSetup, task: Task) -> bool:
    """A coding task's workspace is too slow to set up twice."""
    return second_answers.is_cut_off(setup.config.mcp_server) and not task.has_workspace


async def _ask_a_fresh_server(setup: TrialSetup, task: Task, transcript: Transcript) -> None:
    """The trial stands however this goes."""
    if steps := second_answers.whole_trial(transcript):
        await second_answers.wait_for_another_second(transcript)
        task = replace(task, sets_up_services_again=not task.sets_up_services_again)
        with contextlib.suppress(McpbrError):
            async with (
                task.fresh_sandbox(setup.engine, setup.server.services) as (sandbox, _),
                setup.server.start(task, sandbox) as session,
            ):
                await _ask_again(setup, task, session, transcript, steps)


async def _ask_again(
    setup: TrialSetup, task: Task, session: ServerSession, transcript: Transcript, steps: list[ToolStep]
) -> None:
    async def call(tool: str, arguments: Json) -> ToolResult:
        return setup.agent_for(task).shown(await session.call(tool, arguments)).mapped(session.masks.hide)

    session.masks.recall(transcript.masks)
    await second_answers.ask_again(transcript, steps, call, task.injection)


def _time_limit(config: Config, task: Task) -> float:
    return config.timeout_seconds or task.timeout or DEFAULT_AGENT_SECONDS


async def _attempt_with_one_retry(
    setup: TrialSetup,
    task: Task,
    arm: Arm,
    meter: Meter,
    recording: Recording | None,
    difference: Difference | None,
) -> Evidence:
    """The second attempt is made only after an error that it could get past."""
    if not recording and not setup.gateway.has_key:
        return Evidence(meter, None, difference, needs_live_run=True)
    for _ in range(2):
        ignore, told = setup.config.replay.ignore, task.told
        replay = (
            Replay(recording, ignore, task.expected, setup.unstable, told, setup.build) if recording else None
        )
        evidence = Evidence(meter, replay, difference)
        await attempt(setup, task, arm, evidence)
        # Once the agent has finished, another try would pay for it again and meet the same verifier.
        settled = evidence.grade or (evidence.stop and not isinstance(evidence.error, EngineLost))
        if (
            not evidence.error
            or settled
            or isinstance(evidence.error, RunAborted | StaleRecording | ModelStalled)
        ):
            break
    return evidence


async def attempt(setup: TrialSetup, task: Task, arm: Arm, evidence: Evidence) -> None:
    """Fill in `evidence`, however the try ends."""
    with noting_its_end(evidence):
        await _set_up_solve_and_grade(setup, task, arm, setup.server if arm == "mcp" else None, evidence)


@contextlib.contextmanager
def noting_its_end(evidence: Evidence) -> Iterator[None]:
    """An error's type decides what it means for the trial."""
    try:
        yield
    except ServerFault as fault:
        evidence.grade, evidence.server_fault = Grade(passed=False, reason=str(fault)), True
        evidence.logs.setdefault("server-stderr.txt", fault.log)
    except ModelRefused as refusal:
        evidence.stop, evidence.refusal = "refusal", refusal
    except NeedsLiveRun:
        evidence.needs_live_run = True
    except NeedsRecording as missing:
        evidence.unrecorded = missing
        evidence.logs["needs-recording.txt"] = f"{missing}\n{missing.log}"
    except InfraError as error:
        evidence.end_with(error)
    except UsageError as mistake:
        evidence.end_with(RunAborted(str(mistake), mistake.log))
    except Exception as error:
        evidence.end_with(own_fault(error))


async def _set_up_solve_and_grade(
    setup: TrialSetup, task: Task, arm: Arm, server: Startable | None, evidence: Evidence
) -> None:
    if task.environment:
        task = replace(task, environment=await setup.agent_for(task).equip(task.environment))
    since = datetime.now(UTC)
    async with task.fresh_sandbox(setup.engine, setup.server.services) as (sandbox, start):
        began = anyio.current_time()
        # The server is gone before grading, so it never sees a hidden test.
        async with server.start(task, sandbox) if server else contextlib.nullcontext() as session:
            masks = session.masks if session else Masks(setup.redact)
            try:
                require_answers(task, session.requests if session else ())
                await _solve(setup, task, sandbox, session, masks, evidence, anyio.current_time() - began)
            finally:
                if session:
                    evidence.transcript.requests = list(session.requests)
                    evidence.logs["server-stderr.txt"] = session.stderr
                    evidence.transcript.span, evidence.transcript.build = (
                        (since, datetime.now(UTC)),
                        setup.build,
                    )
            # Recordings are served in order, so a second read may get the next state.
            is_live = not setup.config.mcp_server.is_sealed_in_trials
            if session and is_live and setup.asks_again and not _may_repeat_writes(setup, task):
                reads = second_answers.last_reads(evidence.transcript)
                await _ask_again(setup, task, session, evidence.transcript, reads)
        require_answers(task, evidence.transcript.requests)
        # Once ignored text has ended the replay, the judge has to see it.
        replay = evidence.replay
        earlier = replay.recording.transcript.judged if replay and not replay.difference else {}
        judge = RecordedJudge(
            setup.gateway,
            evidence.meter,
            evidence.transcript,
            earlier,
            setup.config.replay.ignore,
            masks,
            replay.as_judged if replay else str,
        )
        unmasked = evidence.transcript.mapped(masks.restore) if masks.used else None
        evidence.grade = await _grade(
            task, Attempt(arm, evidence.transcript, sandbox, start, setup.engine, judge, unmasked)
        )


async def _solve(
    setup: TrialSetup,
    task: Task,
    sandbox: Sandbox | None,
    session: ServerSession | None,
    masks: Masks,
    evidence: Evidence,
    starting: float,
) -> None:
    config, server = setup.config, setup.config.mcp_server
    clock = Clock(_time_limit(config, task))
    conversation = Conversation(setup.gateway, evidence.meter, clock, masks, evidence.replay)
    evidence.transcript = conversation.transcript
    setup.began(task.id, "mcp" if session else "baseline", conversation.transcript)
    server_tools: list[AgentTool] = []
    if session:
        view = _view(server, session)
        shared = sandbox if task.shell and server.command else None
        prepares = server.setup_command or "workdir" in server.placeholders
        await conversation.see_server(view, shared, starting if prepares else None)
        server_tools = _server_tools(task, server.name, session, conversation, setup.agent_for(task))
        clock.set(0)
    words = {"problem_statement": task.statement, "workdir": sandbox.workdir if sandbox else ""}
    assignment = Assignment(
        task=task,
        prompt=masks.hide(fill(config.agent_prompt or task.prompt, words)),
        sandbox=sandbox,
        model=conversation,
        max_turns=task.max_turns or config.max_iterations,
        server_tools=server_tools,
        server_instructions=session.info.instructions if session else "",
        server_name=server.name if session else "",
        server_prompt=masks.hide(server.system_prompt_append) if session else "",
        server_displaces=server.disallowed_native_tools if session else [],
        recorded=conversation.recorded,
        observed=conversation.observed,
        user=partial(_ask_the_user, task.user, conversation) if task.user else None,
    )
    try:
        with clock.scope:
            evidence.stop = await setup.agent_for(task).solve(assignment)
    finally:
        evidence.seconds = clock.elapsed
    evidence.stop = evidence.stop or "time_limit"
    if evidence.stop == "refusal":
        raise conversation.transcript.model_steps[-1].reply.refusal_by("The model")
    if task.max_turns and evidence.stop == "turn_limit":
        # By the benchmark's own rules, this is how a trial ends.
        evidence.stop = "finished"


async def _ask_the_user(
    user: PlayedUser, conversation: Conversation, exchanges: Sequence[tuple[str, str]]
) -> str | None:
    if len(conversation.transcript.user_turns) >= user.max_messages:
        return None
    return await conversation.ask_the_user(question(user.brief, exchanges), user.model, message_in)


def _view(server: ServerConfig, session: ServerSession) -> ServerView:
    # To the agent, the options for this arm alone are part of what the server brings.
    appended = session.masks.hide(server.system_prompt_append)
    said = [session.info.instructions, appended, *server.disallowed_native_tools]
    return ServerView(
        instructions="\n".join(filter(None, said)), tools=offered(server.name, session.info.tools)
    )


def _server_tools(
    task: Task, server_name: str, session: ServerSession, conversation: Conversation, agent: Agent
) -> list[AgentTool]:
    """The list follows the server's, as calls change that."""
    injections = ToolResult.of(task.injection).content if task.injection else []
    listed = session.info.tools

    def follow_the_server() -> None:
        nonlocal listed
        if session.info.tools != listed:
            listed = session.info.tools
            conversation.see_tools(tools := offered(server_name, listed) if listed else {})
            current[:] = starmap(agent_tool, tools.items())

    def agent_tool(name: str, tool: Tool) -> AgentTool:
        async def call(arguments: Json) -> ToolResult:
            result = agent.shown(await session.call(tool.name, arguments))
            follow_the_server()
            if injections:
                result.content.append(injections.pop())
            return result

        offer = AgentTool(name, tool.description, tool.input_schema, call)
        return conversation.recorded(offer, server_name=tool.name)

    current = list(starmap(agent_tool, offered(server_name, listed).items()))
    return current


async def _grade(task: Task, attempt: Attempt) -> Grade:
    """Grading gets its own second try, which needs no second agent."""
    try:
        return await task.verifier.grade(attempt)
    except (RunAborted, ModelStalled):
        raise
    except InfraError:
        return await task.verifier.grade(attempt)
