"""A conversation with a sealed server, whose requests are answered as its calls go."""

from collections.abc import Sequence

import anyio

from mcpbr_action.checks.call_failure import call_failed
from mcpbr_action.record.sent_request import SentRequest
from mcpbr_action.record.transcript import ToolResult
from mcpbr_action.run.sealed.making_up import MadeUpCalls
from mcpbr_action.run.sealed.traffic import Traffic
from mcpbr_action.run.sealed.unanswered import require_answers
from mcpbr_action.server.altered import WrappedSession
from mcpbr_action.server.interface import ServedTask, ServerSession
from mcpbr_action.util.errors import InfraError, ServerFault
from mcpbr_action.util.json_data import Json, compact_json


class SealedSession(WrappedSession):
    """A call raises NeedsRecording, so that no model is paid to read our refusal."""

    def __init__(self, session: ServerSession, traffic: Traffic, task: ServedTask | None) -> None:
        super().__init__(session)
        self._traffic = traffic
        self._task = task
        self._calls = 0
        self._made_up: dict[str, MadeUpCalls] = {}
        # One at a time, so that each request belongs to a call, and their order is that of the recording.
        self._turn = anyio.Lock()

    @property
    def requests(self) -> Sequence[SentRequest]:
        return self._traffic.requests

    async def call(self, tool: str, arguments: Json) -> ToolResult:
        async with self._turn:
            self._traffic.begin_call(self._calls, compact_json(arguments))
            self._calls += 1
            try:
                result = await self._call(tool, arguments)
            except ServerFault:
                require_answers(self._task, self.requests)
                raise
            finally:
                self._traffic.end_call()
        require_answers(self._task, self.requests)
        if self._traffic.troubles and call_failed(result, arguments):
            raise InfraError(
                f"The seal could not answer the server: {self._traffic.troubles[0]}.", result.text
            )
        return result

    async def _call(self, name: str, arguments: Json) -> ToolResult:
        tool = next((each for each in self.info.tools if each.name == name), None)
        if not (tool and self._traffic.makes_up):
            return await self._session.call(name, arguments)
        if name not in self._made_up:
            self._made_up[name] = MadeUpCalls(self._session, self._traffic, tool.model_dump())
        return await self._made_up[name].call(arguments)
