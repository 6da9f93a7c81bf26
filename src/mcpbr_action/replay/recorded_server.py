"""The reference's server, as far as its recordings show it. It is the control where there is no base."""

import contextlib
from collections import Counter
from collections.abc import Sequence

from mcpbr_action.record.server_info import ServerInfo
from mcpbr_action.record.transcript import ToolResult, Transcript
from mcpbr_action.server.interface import ServerSession
from mcpbr_action.util.errors import ServerFault
from mcpbr_action.util.json_data import Json, digest


class RecordedSession:
    """A `ServerSession`. Every call still reaches `session`, which alone answers one that is not recorded."""

    def __init__(
        self, session: ServerSession, info: ServerInfo, transcripts: Sequence[Transcript], injection: str
    ) -> None:
        self._info, self._at_first = info, session.info
        self.masks = session.masks
        self._session = session
        self._results: dict[str, list[ToolResult]] = {}
        self._only_as_written: set[str] = set()
        self._made: Counter[str] = Counter()
        injected = ToolResult.of(injection).content if injection else []
        for transcript in transcripts:
            own: dict[str, list[ToolResult]] = {}
            for step in (step for step in transcript.server_calls if step.finished):
                content = [block for block in step.result.content if block not in injected]
                result = ToolResult(
                    content=content, is_error=step.result.is_error, written=step.result.written
                )
                own.setdefault(digest(step.name, step.arguments), []).append(result)
            if transcript.results_as_written:
                self._only_as_written |= own.keys() - self._results.keys()
            self._results = own | self._results

    @property
    def info(self) -> ServerInfo:
        """With the tools that a call has brought, so that the agent can go on."""
        if self._session.info is self._at_first:
            return self._info
        known = {tool.name for tool in (*self._info.tools, *self._at_first.tools)}
        added = [tool for tool in self._session.info.tools if tool.name not in known]
        return self._info.model_copy(update={"tools": [*self._info.tools, *added]})

    @property
    def stderr(self) -> str:
        return self._session.stderr

    async def call(self, tool: str, arguments: Json) -> ToolResult:
        call = digest(tool, arguments)
        if not (results := self._results.get(call)):
            return await self._session.call(tool, arguments)
        self._made[call] += 1
        recorded = results[min(self._made[call], len(results)) - 1]
        with contextlib.suppress(ServerFault):
            now = await self._session.call(tool, arguments)
            # A recording that has only the text cannot tell what the model would be shown of it today.
            if call in self._only_as_written and (now.written, now.is_error) == (
                recorded.text,
                recorded.is_error,
            ):
                return now
        return recorded.model_copy(deep=True)
