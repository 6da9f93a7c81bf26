"""How the server, the model and the agent meet without importing each other."""

from contextlib import AbstractAsyncContextManager
from typing import Protocol

from mcpbr_action.record.server_info import ServerInfo
from mcpbr_action.record.transcript import ToolResult
from mcpbr_action.sandbox.interface import Sandbox
from mcpbr_action.tasks.task import Task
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
