"""A server that is altered at our side of the protocol, as by breaking a tool to see if a test notices."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from mcpbr_action.record.sent_request import SentRequest
from mcpbr_action.record.server_info import ServerInfo
from mcpbr_action.record.transcript import ToolResult
from mcpbr_action.sandbox.interface import Sandbox
from mcpbr_action.server.interface import ServedTask, ServerSession, Startable
from mcpbr_action.util.json_data import Json

if TYPE_CHECKING:
    from mcpbr_action.upstream.services.supply import Services

BreakKind = Literal["error", "nonsense", "empty", "no effect"]
"""With `nonsense` and `empty` the tool still does its work. With the other two the server gets no call."""

# No digits and no everyday words, which a check might be looking for.
NONSENSE = "Vorqil zempt ulbrax, kwiv phandolu."
ERROR = "Internal error."


@dataclass(frozen=True)
class Break:
    tool: str
    kind: BreakKind
    pretence: Callable[[Json], ToolResult] = lambda arguments: ToolResult.of("Done.")
    """For `no effect`: what a call with these arguments is told."""


@dataclass(frozen=True)
class WrappedServer(ABC):
    """A `Startable`, so it can be a `TrialSetup`'s server. A subclass says how each session is altered."""

    server: Startable

    @property
    def services(self) -> "Services | None":
        return self.server.services

    @asynccontextmanager
    async def start(self, task: ServedTask | None, sandbox: Sandbox | None) -> AsyncIterator[ServerSession]:
        async with self.server.start(task, sandbox) as session:
            yield self.wrap(session, task)

    @abstractmethod
    def wrap(self, session: ServerSession, task: ServedTask | None) -> ServerSession: ...


@dataclass(frozen=True)
class BrokenServer(WrappedServer):
    """Its tools are listed as they really are."""

    broken: Break

    def wrap(self, session: ServerSession, task: ServedTask | None) -> ServerSession:
        return _BrokenSession(session, self.broken)


class WrappedSession:
    """A `ServerSession` that passes everything on. A subclass overrides what it alters."""

    def __init__(self, session: ServerSession) -> None:
        self._session = session
        self.masks = session.masks

    @property
    def info(self) -> ServerInfo:
        return self._session.info

    @property
    def stderr(self) -> str:
        return self._session.stderr

    @property
    def requests(self) -> Sequence[SentRequest]:
        return self._session.requests

    async def call(self, tool: str, arguments: Json) -> ToolResult:
        return await self._session.call(tool, arguments)


class _BrokenSession(WrappedSession):
    def __init__(self, session: ServerSession, broken: Break) -> None:
        super().__init__(session)
        self._broken = broken

    async def call(self, tool: str, arguments: Json) -> ToolResult:
        if tool != self._broken.tool:
            return await super().call(tool, arguments)
        if self._broken.kind == "error":
            return ToolResult.of(ERROR, is_error=True)
        if self._broken.kind == "no effect":
            return self._broken.pretence(arguments)
        await super().call(tool, arguments)
        return ToolResult.of(NONSENSE if self._broken.kind == "nonsense" else "")
