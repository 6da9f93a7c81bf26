"""How the server, the model and the agent meet without importing each other."""

from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Protocol

from mcpbr_action.core.task import Task
from mcpbr_action.model.tools import AgentTool
from mcpbr_action.record.server_info import ServerInfo
from mcpbr_action.record.transcript import Reply, ToolResult
from mcpbr_action.record.trial import Stop
from mcpbr_action.sandbox.interface import Environment, Sandbox
from mcpbr_action.util.json_data import Json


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
        """Answer the body of a Messages API request. The gateway fills in the model.

        A `betas` list goes to the API as its header. Calls are made one at a time, in one conversation.
        """


@dataclass(frozen=True)
class Assignment:
    """All that an agent gets. The arms differ in the `server_` fields alone."""

    task: Task
    prompt: str
    sandbox: Sandbox | None
    model: Model
    max_turns: int
    server_tools: Sequence[AgentTool]
    server_instructions: str
    server_name: str
    server_prompt: str
    """The user's own addition to the system prompt, for the arm with the server."""
    server_displaces: Sequence[str]
    """The agent's own tools that the user withholds from the arm with the server."""
    recorded: Callable[[AgentTool], AgentTool]
    """Wraps one of the agent's own tools, so that its calls reach the transcript without secrets."""
    observed: Callable[[str, Json, ToolResult, float], None]
    """Notes a call that an agent made to its own tool elsewhere: name, arguments, result and seconds."""


class Agent(Protocol):
    @property
    def version(self) -> str:
        """Changes when the agent would ask the model differently, so that runs are no longer comparable."""

    async def equip(self, environment: Environment) -> Environment:
        """A task's environment with what this agent needs in it. Slow work is done once per run."""

    async def solve(self, assignment: Assignment) -> Stop:
        """Work on the task. The caller keeps the time, and cancels when it is up."""
