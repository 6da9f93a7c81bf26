"""The reference's server, as far as its recordings show it. It is the control where there is no base."""

import contextlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

from mcpbr_action.record.server_info import ServerInfo
from mcpbr_action.record.transcript import ToolResult, Transcript
from mcpbr_action.replay.differences import as_text
from mcpbr_action.replay.moments import Clocks, Span
from mcpbr_action.replay.swaps import Places, Swaps
from mcpbr_action.replay.volatility import places_by_step
from mcpbr_action.server.altered import WrappedSession
from mcpbr_action.server.interface import ServerSession
from mcpbr_action.util.errors import ServerFault
from mcpbr_action.util.json_data import Json, digest


@dataclass(frozen=True)
class _Answer:
    tool: str
    arguments: Json
    result: ToolResult
    volatile: Places
    span: Span


class RecordedSession(WrappedSession):
    """A `ServerSession`. Every call still reaches `session`, which alone answers one that is not recorded.

    Volatile values are those of `session`, since it has to know an id in a call that is not recorded.
    """

    def __init__(
        self, session: ServerSession, info: ServerInfo, transcripts: Sequence[Transcript], injection: str
    ) -> None:
        self._info, self._at_first = info, session.info
        super().__init__(session)
        self._began, self._swaps = datetime.now(UTC), Swaps()
        self._results: dict[str, list[_Answer]] = {}
        self._only_as_written: set[str] = set()
        self._made: Counter[str] = Counter()
        injected = ToolResult.of(injection).content if injection else []
        for transcript in transcripts:
            own: dict[str, list[_Answer]] = {}
            places = places_by_step(transcript, [each for each in transcripts if each is not transcript])
            for step, volatile in zip(transcript.tool_steps, places, strict=True):
                if not (step.on_server and step.finished):
                    continue
                content = [block for block in step.result.content if block not in injected]
                result = ToolResult(
                    content=content, is_error=step.result.is_error, written=step.result.written
                )
                span = transcript.span or (self._began, self._began)
                answer = _Answer(step.name, step.arguments, result, volatile, span)
                own.setdefault(digest(step.name, step.arguments), []).append(answer)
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

    async def call(self, tool: str, arguments: Json) -> ToolResult:
        call = self._as_recorded(tool, arguments)
        if not (results := self._results.get(call)):
            return await self._session.call(tool, arguments)
        self._made[call] += 1
        answer = results[min(self._made[call], len(results)) - 1]
        recorded = answer.result
        with contextlib.suppress(ServerFault):
            now = await self._session.call(tool, arguments)
            # A recording that has only the text cannot tell what the model would be shown of it today.
            if call in self._only_as_written and (now.written, now.is_error) == (
                recorded.text,
                recorded.is_error,
            ):
                return now
            clocks = Clocks(answer.span, (self._began, datetime.now(UTC)))
            reading = self._swaps.take(
                as_text(recorded),
                as_text(now),
                clocks,
                lambda word, _: answer.volatile.get(word.number) == word.text,
            )
            if reading.explained:
                return now
        result = recorded.model_copy(deep=True)
        return result.with_text(partial(self._swaps.text, sure=False)) if self._swaps.kinds else result

    def _as_recorded(self, tool: str, arguments: Json) -> str:
        """The key of the recorded call that this is, but for its new ids."""
        for call, (first, *_) in self._results.items() if self._swaps.kinds else ():
            if first.tool == tool and self._swaps.data(first.arguments, sure=False) == arguments:
                return call
        return digest(tool, arguments)
