"""Gives the agent one name for a scratch folder, whose real path differs in every trial.

A recorded reply holds the paths that the model saw, so with real ones nothing would ever replay.
"""

import dataclasses
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from mcpbr_action.core.probing import Probeable
from mcpbr_action.core.protocols import ServerSession
from mcpbr_action.record.server_info import ServerInfo
from mcpbr_action.record.transcript import ToolResult
from mcpbr_action.sandbox.interface import Sandbox
from mcpbr_action.tasks.task import Task
from mcpbr_action.util.json_data import Json
from mcpbr_action.util.text import map_text


@dataclasses.dataclass(frozen=True)
class RenamingServer:
    """A core.probing.Probeable."""

    server: Probeable

    def __getattr__(self, name: str) -> Any:
        return getattr(self.server, name)

    @asynccontextmanager
    async def start(self, task: Task | None, sandbox: Sandbox | None) -> AsyncIterator[ServerSession]:
        async with self.server.start(task, sandbox) as session:
            if sandbox and sandbox.workspace:
                yield _RenamingSession(session, sandbox.workdir, sandbox.workspace.path)
            else:
                yield session


class _RenamingSession:
    def __init__(self, session: ServerSession, name: str, real: str) -> None:
        self._session, self._name, self._real = session, name, real
        # Only where a path begins with it: `docs/scenario` and `/scenarios` are other places.
        self._named = re.compile(rf"(?:(?<=file://)|(?<![\w./~*-])){re.escape(name)}(?![\w-]|\.\w)")
        self.info = ServerInfo.model_validate(map_text(session.info.model_dump(), self._as_named))

    @property
    def stderr(self) -> str:
        return self._session.stderr

    async def call(self, tool: str, arguments: Json) -> ToolResult:
        result = await self._session.call(tool, map_text(arguments, self._as_real))
        return result.model_copy(update={"content": map_text(result.content, self._as_named)})

    def _as_named(self, text: str) -> str:
        return text.replace(self._real, self._name)

    def _as_real(self, text: str) -> str:
        return self._named.sub(lambda _: self._real, text)
