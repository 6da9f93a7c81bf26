"""A task: a prompt, an optional sandbox and a verifier."""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from mcpbr_action.model.backend import ModelRequest
from mcpbr_action.record.base import Location
from mcpbr_action.record.run import Run
from mcpbr_action.record.server_info import Tool
from mcpbr_action.record.transcript import Reply, Transcript
from mcpbr_action.record.trial import ARMS, Arm, Score, Tally
from mcpbr_action.sandbox.interface import Engine, Environment, Sandbox
from mcpbr_action.util.json_data import Json

if TYPE_CHECKING:
    from mcpbr_action.tasks.scenarios.series import Series
    from mcpbr_action.upstream.script import Script
    from mcpbr_action.upstream.services.of_a_task import TaskService
    from mcpbr_action.upstream.services.supply import Services


class Judge(Protocol):
    async def ask(self, request: ModelRequest, model: str | None, *, again: bool = False) -> Reply:
        """A model call for grading, within the budget; None means the run's model.

        An answer to the same request in the recording is used, unless it is asked `again`.
        """


@dataclass(frozen=True)
class Attempt:
    """What an agent left behind."""

    arm: Arm
    transcript: Transcript
    sandbox: Sandbox | None
    start: str
    """What `Verifier.prepare` returned for this trial."""
    engine: Engine
    """For grading in a fresh container."""
    judge: Judge | None = None
    unmasked: Transcript | None = None
    """`transcript` with its secrets, if it had any. Compare against it, and never quote it."""


@dataclass(frozen=True)
class Grade:
    passed: bool
    reason: str = ""
    failing_tests: Sequence[str] = ()
    test_counts: Mapping[str, Tally] = field(default_factory=dict)
    scorecard: Sequence[Score] = ()
    answer_passed: bool | None = None
    metrics: Mapping[str, bool] = field(default_factory=dict)
    patch: bytes = b""
    patch_applied: bool = False
    files: Mapping[str, str] = field(default_factory=dict)
    """Evidence to keep in the trial's folder, by file name."""


class Verifier(Protocol):
    """One object serves all of a task's trials at once. A subclass needs only `grade`."""

    async def prepare(self, sandbox: Sandbox) -> str:
        """Ready a fresh sandbox for the agent. The result comes back as `Attempt.start`."""
        return ""

    async def grade(self, attempt: Attempt) -> Grade:
        """Raises InfraError when there is no evidence either way; it may then be called again."""

    async def solve(self, sandbox: Sandbox) -> bool:
        """Apply the reference solution in place of an agent. False if the task has none."""
        return False


@dataclass(frozen=True)
class PlayedUser:
    """A model that answers the agent, once the written prompts are used up."""

    brief: str
    max_messages: int
    model: str | None
    """None means the run's."""


@dataclass(frozen=True)
class Task:
    id: str
    statement: str
    """The problem in its author's words: `{problem_statement}` in a prompt."""
    verifier: Verifier
    fingerprint: str
    location: Location
    prompt: str = "{problem_statement}"
    """The suite's own wording around the statement. `agent_prompt` replaces it."""
    environment: Environment | None = None
    shell: bool = True
    """Whether the agent itself may work in the sandbox. Otherwise only the server reaches it."""
    arms: tuple[Arm, ...] = ARMS
    """Those in which the task means something."""
    must_pass: bool = False
    series: "Series | None" = None
    """Set if it is one of a pack's calls, which have no agent and are played together."""
    follow_ups: Sequence[str] = ()
    """What the user says next, each time that the agent has answered."""
    user: PlayedUser | None = None
    injection: str = ""
    """Text added to the first result that the agent gets from the server."""
    judges: Sequence[str] = ()
    """The models other than the run's that grade it, or play its user."""
    max_turns: int | None = None
    """Set where the benchmark's own rules limit the model calls."""
    shell_setup: str = ""
    """Runs before each of the agent's commands, for example to enter a conda environment."""
    timeout: float | None = None
    """The agent's time, if the task sets one."""
    placeholders: Mapping[str, str] = field(default_factory=dict)
    """For the server's arguments, beside `workdir` and `instance_id`."""
    solution_calls: Sequence[tuple[str, Json]] = ()
    """Where the reference solution is calls to the server: each tool's name and arguments."""
    expected: str = ""
    """What grading looks for in the agent's answers and calls, a value a line. Empty where tests decide."""
    misnamed: Callable[[Sequence[Tool]], Sequence[str]] = lambda tools: ()
    """For a server's tools: a sentence on each tool, argument or value that grading names and they lack."""
    ignored: Sequence[str] = ()
    """A line on each key in its files that has no effect."""
    upstream: "Script | None" = None
    """What answers its server's requests, unless they are live."""
    env: Mapping[str, str] = field(default_factory=dict)
    """For its server, on top of `mcp_server.env`, to whose values `${NAME}` refers."""
    serial: bool = False
    """No other trial may run beside one of its own."""
    services: "Sequence[TaskService]" = ()
    """Its own, which start beside its sandbox."""
    reaches_services: bool = False
    """Its sandbox is on one network with the server's services. Never so where the agent has a shell."""
    sets_up_services_again: bool = False
    """For evidence of what is volatile: the services' data comes from another first start than usual."""
    teardown: Callable[[Sandbox], Awaitable[None]] | None = None
    """Undoes what a trial did outside its sandbox, even if `Verifier.prepare` failed halfway."""

    @property
    def has_workspace(self) -> bool:
        return self.shell and self.environment is not None

    @property
    def told(self) -> str:
        """All that the user says, or knows."""
        return "\n".join([self.statement, *self.follow_ups, *([self.user.brief] if self.user else [])])

    @property
    def recorded_as(self) -> str:
        """The name of its upstream's recordings. The calls of a series share theirs."""
        return self.series.name if self.series else self.id

    @asynccontextmanager
    async def fresh_sandbox(
        self, engine: Engine, services: "Services | None" = None
    ) -> AsyncIterator[tuple[Sandbox | None, str]]:
        """Its sandbox, if it has one, ready for an agent; and what `Verifier.prepare` returned."""
        if self.environment is None:
            yield None, ""
            return
        starting: AbstractAsyncContextManager[Sandbox]
        if self.services:
            from mcpbr_action.upstream.services.of_a_task import sandbox_beside

            starting = sandbox_beside(self.services, engine, self.environment)
        elif services and self.reaches_services:
            starting = services.sandbox(self.environment, set_up_again=self.sets_up_services_again)
        else:
            starting = engine.sandbox(self.environment, share_workdir=True)
        async with starting as sandbox:
            try:
                yield sandbox, await self.verifier.prepare(sandbox)
            finally:
                if self.teardown:
                    await self.teardown(sandbox)


@dataclass(frozen=True)
class Suite:
    tasks: Sequence[Task]
    dataset: str | None = None
    answers: Sequence[Path] = ()
    """Local files and folders that hold solutions or tests. The server's copy leaves them out."""
    notes: Callable[[Run], Sequence[str]] = lambda run: ()
    """What the reader of a finished run should know about this suite."""
    exports: Callable[[Run, Path], Mapping[str, bytes]] = lambda run, folder: {}
    """Files in the benchmark's own formats, by name, made from a finished run and its folder."""
    revision: str | None = None
    """The commit of a data set from the hub."""
    ignored: Sequence[str] = ()
    """For the log: a line on each key of the config or of a task that has no effect."""
