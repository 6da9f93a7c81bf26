"""What an agent is given, and what it must do."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from mcpbr_action.model.backend import ModelRequest
from mcpbr_action.model.tools import AgentTool
from mcpbr_action.record.transcript import Reply, ToolResult
from mcpbr_action.record.trial import Stop
from mcpbr_action.sandbox.interface import Environment, Sandbox
from mcpbr_action.tasks.task import Task
from mcpbr_action.util.json_data import Json

STOPS: dict[str | None, Stop] = {
    "max_tokens": "output_limit",
    "model_context_window_exceeded": "context_limit",
    "refusal": "refusal",
}


class Model(Protocol):
    """One trial's way through the gateway."""

    async def reply(self, request: ModelRequest) -> Reply:
        """Calls are made one at a time, in one conversation."""


@dataclass(frozen=True)
class Assignment:
    """All that an agent gets. The arms differ in the `server_` fields alone."""

    task: Task
    prompt: str
    sandbox: Sandbox | None
    model: Model
    max_turns: int
    server_tools: Sequence[AgentTool]
    """A call of one may change what this holds, when the server announces other tools."""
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
    user: Callable[[Sequence[tuple[str, str]]], Awaitable[str | None]] | None = None
    """Where a model plays the user: its next message after these messages and answers, or None to end."""


class Agent(Protocol):
    @property
    def version(self) -> str:
        """Changes when the agent would ask the model differently, so that runs are no longer comparable."""

    async def equip(self, environment: Environment) -> Environment:
        """A task's environment with what this agent needs in it. Slow work is done once per run."""

    def shown(self, result: ToolResult) -> ToolResult:
        """What it is to be given of a server's result. That is recorded, and replay compares it."""

    async def solve(self, assignment: Assignment) -> Stop:
        """Work on the task. The caller keeps the time, and cancels when it is up."""
