"""What the gateway needs from an API that serves models, and the ways in which a call to one fails."""

from collections.abc import Callable, Sequence
from typing import Protocol

from mcpbr_action.model.request import ModelRequest
from mcpbr_action.record.messages import ToolDefinition
from mcpbr_action.record.transcript import Reply
from mcpbr_action.record.usage import Usage
from mcpbr_action.util.errors import InfraError


class Backend(Protocol):
    """One API, at the edge where requests and replies take its own form. It neither retries nor budgets.

    Beside the two failures below, it raises ContextFull, or RunAborted if no later call could do better.
    """

    async def accept(self, model: str, tools: Sequence[ToolDefinition]) -> None:
        """Have the key and the tools checked, free of charge."""

    async def send(self, model: str, request: ModelRequest, used: Callable[[Usage], None]) -> Reply:
        """`used` hears what is billed, even if the call breaks or is cancelled."""

    async def close(self) -> None: ...


class Transient(InfraError):
    """Worth another try."""

    def __init__(self, message: str, *, retry_after: float | None = None, throttled: bool = False) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        self.throttled = throttled


class Rejected(InfraError):
    """The API will never take this request."""
