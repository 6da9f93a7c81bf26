"""Gives the agent one name for a scratch folder."""

import re

from mcpbr_action.record.server_info import ServerInfo
from mcpbr_action.record.transcript import ToolResult
from mcpbr_action.server.altered import WrappedSession
from mcpbr_action.server.interface import ServerSession
from mcpbr_action.util.json_data import Json
from mcpbr_action.util.text import map_text


class RenamingSession(WrappedSession):
    """A `ServerSession` in which the folder at `real` goes by `name`.

    A scratch folder's real path differs in every trial, so with real paths nothing would ever replay.
    """

    def __init__(self, session: ServerSession, name: str, real: str) -> None:
        super().__init__(session)
        self._name, self._real = name, real
        # Only where a path begins with it: `docs/scenario` and `/scenarios` are other places.
        self._named = re.compile(rf"(?:(?<=file://)|(?<![\w./~*-])){re.escape(name)}(?![\w-]|\.\w)")
        self._info = self._renamed(session.info)

    @property
    def info(self) -> ServerInfo:
        return self._info

    async def call(self, tool: str, arguments: Json) -> ToolResult:
        before = self._session.info
        result = await self._session.call(tool, map_text(arguments, self._as_real))
        if self._session.info is not before:
            self._info = self._renamed(self._session.info)
        return result.model_copy(update={key: map_text(value, self._as_named) for key, value in result})

    def _renamed(self, info: ServerInfo) -> ServerInfo:
        return ServerInfo.model_validate(map_text(info.model_dump(), self._as_named))

    def _as_named(self, text: str) -> str:
        return text.replace(self._real, self._name)

    def _as_real(self, text: str) -> str:
        return self._named.sub(lambda _: self._real, text)
