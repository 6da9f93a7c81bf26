"""How the server, the model and the agent meet without importing each other."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Protocol

from mcpbr_action.core.base import Json
from mcpbr_action.core.containers import Sandbox
from mcpbr_action.core.record import ServerInfo, Tool
from mcpbr_action.core.task import Task
from mcpbr_action.core.transcript import Reply, ToolResult
from mcpbr_action.core.trial import Stop


class ServerSession(Protocol):
    """A connection to a fresh server that has listed its tools."""

    @property
    def info(self) -> ServerInfo: ...

    @property
    def stderr(self) -> str: ...

    async def call(self, tool: str, arguments: Json) -> ToolResult:
        """A refusal is a result with `is_error`. A crash or a missed deadline is a ServerFault."""


class Server(Protocol):
    """The server under test, built and ready to be started any number of times."""

    def start(self, task: Task | None, sandbox: Sandbox | None) -> AbstractAsyncContextManager[ServerSession]:
        """Start it on `sandbox`'s workspace. Raises ServerFault, with its stderr, if it will not."""


class Model(Protocol):
    """One trial's way through the gateway."""

    async def reply(self, request: Json) -> Reply:
        """Answer the body of a Messages API request. The gateway fills in the model."""


@dataclass(frozen=True)
class AgentTool:
    name: str
    """As the model knows it."""
    description: str
    input_schema: Json
    call: Callable[[Json], Awaitable[ToolResult]]

    @property
    def definition(self) -> Json:
        return Tool(name=self.name, description=self.description, input_schema=self.input_schema).model_dump()


@dataclass(frozen=True)
class Assignment:
    """All that an agent gets. The arms differ in `server_tools` and `server_instructions` alone."""

    task: Task
    prompt: str
    sandbox: Sandbox | None
    model: Model
    max_turns: int
    server_tools: Sequence[AgentTool]
    server_instructions: str
    recorded: Callable[[AgentTool], AgentTool]
    """Wraps one of the agent's own tools, so that its calls reach the transcript without secrets."""


class Agent(Protocol):
    async def solve(self, assignment: Assignment) -> Stop:
        """Work on the task. The caller keeps the time, and cancels when it is up."""
