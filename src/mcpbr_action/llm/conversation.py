"""One trial's way through the gateway, and its transcript."""

import dataclasses

import anyio
import anyio.lowlevel

from mcpbr_action.core.base import Json
from mcpbr_action.core.clock import Clock
from mcpbr_action.core.protocols import AgentTool
from mcpbr_action.core.secrets import Redactor
from mcpbr_action.core.transcript import ModelStep, Reply, ToolResult, ToolStep, Transcript
from mcpbr_action.llm.gateway import Gateway, Meter


class Conversation:
    """A core.protocols.Model."""

    def __init__(self, gateway: Gateway, meter: Meter, clock: Clock, redact: Redactor) -> None:
        self.transcript = Transcript()
        self.meter = meter
        self._gateway = gateway
        self._clock = clock
        self._redact = redact

    async def reply(self, request: Json) -> Reply:
        await anyio.lowlevel.checkpoint()
        if not self.transcript.steps:
            self.transcript.system = request.get("system", "")
            self.transcript.tools = request.get("tools", [])
        start, before = self._clock.elapsed, dataclasses.replace(self.meter)
        with self._clock.held():
            try:
                reply = await self._gateway.send(request, self.meter)
            finally:
                seconds = self.meter.model_seconds - before.model_seconds
                self._clock.refund(self._clock.elapsed - start - seconds)
        cost = self._gateway.tariff.shown(self.meter.charge - before.charge)
        sent = _since_last_reply(request["messages"])
        self.transcript.steps.append(
            ModelStep(start=start, seconds=seconds, sent=sent, reply=reply, cost=cost)
        )
        return reply

    def recorded(self, tool: AgentTool, server_name: str | None = None) -> AgentTool:
        """`tool`, with its calls in the transcript. `server_name` is the server's own name for it."""

        async def call(arguments: Json) -> ToolResult:
            # In the transcript from the start, so that a call which never returns shows too.
            step = ToolStep(
                start=self._clock.elapsed,
                seconds=0,
                name=server_name or tool.name,
                on_server=server_name is not None,
                arguments=arguments,
                result=ToolResult.of("(no result)", is_error=True),
            )
            self.transcript.steps.append(step)
            try:
                result = await tool.call(arguments)
                step.result = ToolResult(content=self._redact(result.content), is_error=result.is_error)
            finally:
                step.seconds = self._clock.elapsed - step.start
            return step.result

        return dataclasses.replace(tool, call=call)


def _since_last_reply(messages: list[Json]) -> list[Json]:
    replies = [index for index, message in enumerate(messages) if message["role"] == "assistant"]
    return messages[replies[-1] + 1 :] if replies else list(messages)
