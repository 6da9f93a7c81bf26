"""One trial's model calls, the agent's and the judge's: replayed or live, and always recorded."""

import dataclasses
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import anyio
import anyio.lowlevel

from mcpbr_action.model.backend import ModelRequest, Rejected
from mcpbr_action.model.gateway import Gateway, Meter
from mcpbr_action.model.tools import AgentTool
from mcpbr_action.record.messages import Block, Message, is_tool_use
from mcpbr_action.record.server_info import Tool
from mcpbr_action.record.transcript import (
    ModelStep,
    Reply,
    ServerView,
    ToolResult,
    ToolStep,
    Transcript,
    UserTurn,
)
from mcpbr_action.replay import differences
from mcpbr_action.replay.clock import Clock
from mcpbr_action.replay.playback import Replay, StaleRecording
from mcpbr_action.replay.server_writes import Sums, written
from mcpbr_action.sandbox.interface import Sandbox
from mcpbr_action.util.errors import ContextFull, InfraError, ServerFault
from mcpbr_action.util.json_data import Json, digest
from mcpbr_action.util.masks import Masks
from mcpbr_action.util.text import map_text


class Conversation:
    """A `Model`. All that it sends and records is masked."""

    def __init__(
        self, gateway: Gateway, meter: Meter, clock: Clock, masks: Masks, replay: Replay | None
    ) -> None:
        self.transcript = Transcript(results_as_written=False)
        self.meter = meter
        self._gateway = gateway
        self._clock = clock
        self._masks = masks
        masks.recall(replay.recording.transcript.masks if replay else {})
        self.transcript.masks = masks.names
        self._replay = replay
        self._workspace: Sandbox | None = None
        self._changed_tools: dict[str, Tool] | None = None

    async def see_server(self, server: ServerView, workspace: Sandbox | None, starting: float | None) -> None:
        """`workspace` is given if both can reach it, and `starting` if the server may have written there."""
        self._workspace = workspace
        if workspace and starting is not None:
            before = self._replay.recording.transcript.server if self._replay else None
            server.wrote = await self._written(workspace, starting, before.wrote if before else None)
        self.transcript.server = server
        if self._replay:
            self._replay.see_server(server)

    def see_tools(self, tools: dict[str, Tool]) -> None:
        """The server has changed its tools, and the model's next turn has these."""
        self._changed_tools = tools

    async def _written(self, workspace: Sandbox, seconds: float, expected: Sums | None) -> Sums:
        return self._masks.hide(await written(workspace, seconds, self._masks.restore(expected)))

    async def reply(self, request: ModelRequest) -> Reply:
        await anyio.lowlevel.checkpoint()
        tools, self._changed_tools = self._changed_tools, None
        if self._replay:
            self._replay.see_tools(tools)
        step = await self._replayed(self._replay, request) if self._replay else None
        if not self.transcript.model_steps:
            source = self._replay.recording.transcript if step and self._replay else None
            self.transcript.system = source.system if source else self._masks.hide_in_prose(request.system)
            self.transcript.tools = source.tools if source else self._masks.hide_in_prose(request.tools)
        step = step or await self._live(request)
        # The model may write a secret that it was never shown, if that is a word.
        reply = step.reply.mapped(self._masks.hide)
        self.transcript.steps.append(step.model_copy(update={"reply": reply, "server_tools": tools}))
        return step.reply.model_copy(update={"content": list(map(self._for_the_agent, step.reply.content))})

    def _for_the_agent(self, block: Block) -> Block:
        """The session restores the arguments of the server's tools, and this those of the agent's own."""
        if not is_tool_use(block) or block["name"] in self.transcript.offered:
            return block
        use = block.copy()
        use["input"] = self._masks.restore_for_workspace(use["input"])
        return use

    async def _replayed(self, replay: Replay, request: ModelRequest) -> ModelStep | None:
        def sent() -> list[Message]:
            latest = ModelRequest(_since_last_reply(request.messages), request.max_tokens)
            return _masked(latest, self._masks).messages

        if step := replay.next_step(sent):
            # The agent has the time that it had then, however fast this runner is.
            self._clock.set(step.start + step.seconds + replay.delay)
            await anyio.lowlevel.checkpoint()
        elif not replay.difference and replay.recording.trial.stop == "context_limit":
            raise ContextFull("The recording ended here, with a full context.")
        elif not replay.difference and replay.recording.trial.stop == "time_limit" and replay.delay >= 0:
            self._clock.scope.cancel()
            await anyio.sleep_forever()
        return step

    async def _live(self, request: ModelRequest) -> ModelStep:
        start, before = self._clock.elapsed, dataclasses.replace(self.meter)
        replay = self._replay
        with self._clock.held():
            try:
                sent = _masked(replay.as_recorded(request) if replay else request, self._masks)
                reply = await self._gateway.send(sent, self.meter)
            except Rejected as refusal:
                raise StaleRecording(str(refusal)) if replay and replay.served else refusal from None
            finally:
                seconds = self.meter.model_seconds - before.model_seconds
                self._clock.refund(self._clock.elapsed - start - seconds)
        cost = self._gateway.tariff.shown(self.meter.charge - before.charge)
        return ModelStep(
            start=start, seconds=seconds, sent=_since_last_reply(sent.messages), reply=reply, cost=cost
        )

    async def ask_the_user(
        self, request: ModelRequest, model: str | None, read: Callable[[Reply], str | None]
    ) -> str | None:
        """`read` finds the message in the reply of the model that plays it. Its time is not the agent's."""
        turns = self.transcript.user_turns
        if not (turn := self._replay.user_turn(len(turns)) if self._replay else None):
            start, charged = self._clock.elapsed, self.meter.charge
            with self._clock.held():
                try:
                    reply = await self._gateway.send(_masked(request, self._masks), self.meter, model)
                except ContextFull as full:
                    raise InfraError(f"The conversation is too long for the user's model: {full}") from None
                finally:
                    self._clock.refund(self._clock.elapsed - start)
            cost = self._gateway.tariff_of(model).shown(self.meter.charge - charged)
            turn = UserTurn(message=self._masks.hide(read(reply)), cost=cost)
        turns.append(turn)
        return turn.message

    def recorded(self, tool: AgentTool, server_name: str | None = None) -> AgentTool:
        """`tool`, with its calls in the transcript. `server_name` is the server's own name for it."""

        async def call(arguments: Json) -> ToolResult:
            # In the transcript from the start, so that a call which never returns shows too.
            step = ToolStep(
                start=self._clock.elapsed,
                seconds=0,
                name=server_name or tool.name,
                on_server=server_name is not None,
                arguments=self._masks.hide(arguments),
                result=ToolResult.of("(no result)", is_error=True),
                finished=False,
            )
            index = len(self.transcript.steps)
            self.transcript.steps.append(step)
            try:
                self._finish(step, await tool.call(arguments))
                if step.on_server and self._workspace:
                    before = self._replay.counterpart(step) if self._replay else None
                    with self._clock.held():
                        step.wrote = await self._written(
                            self._workspace, step.seconds, before.wrote if before else None
                        )
            except ServerFault as fault:
                self._finish(step, ToolResult.of(str(fault), is_error=True))
                raise
            finally:
                step.seconds = step.seconds or self._clock.elapsed - step.start
                if self._replay:
                    self._replay.see_call(step, index)
            return step.result

        return dataclasses.replace(tool, call=call)

    def observed(self, name: str, arguments: Json, result: ToolResult, seconds: float) -> None:
        start = max(self._clock.elapsed - seconds, 0)
        arguments, result = self._masks.hide(arguments), result.mapped(self._masks.hide_from_workspace)
        step = ToolStep(
            start=start, seconds=seconds, name=name, on_server=False, arguments=arguments, result=result
        )
        if self._replay:
            self._replay.see_call(step, len(self.transcript.steps))
        self.transcript.steps.append(step)

    def _finish(self, step: ToolStep, result: ToolResult) -> None:
        step.result = result.mapped(self._masks.hide if step.on_server else self._masks.hide_from_workspace)
        step.seconds, step.finished = self._clock.elapsed - step.start, True


def _masked(request: ModelRequest, masks: Masks) -> ModelRequest:
    def hide(message: Message) -> Message:
        if isinstance(content := message["content"], str):
            return masks.hide(message)
        # The API refuses thinking that is not as the model wrote it.
        return message | {
            "content": [block if "signature" in block else masks.hide(block) for block in content]
        }

    rest = dataclasses.replace(request, messages=[]).mapped(masks.hide_in_prose)
    return dataclasses.replace(rest, messages=list(map(hide, request.messages)))


def _since_last_reply(messages: list[Message]) -> list[Message]:
    replies = [index for index, message in enumerate(messages) if message["role"] == "assistant"]
    return [_without_cache_marks(message) for message in messages[replies[-1] + 1 if replies else 0 :]]


def _without_cache_marks(message: Message) -> Message:
    """They move on every turn, and a request may hold only four."""
    if isinstance(message["content"], str):
        return message
    blocks = [block.copy() for block in message["content"]]
    for block in blocks:
        block.pop("cache_control", None)
    return message | {"content": blocks}


@dataclass(frozen=True)
class RecordedJudge:
    """A `Judge`."""

    gateway: Gateway
    meter: Meter
    transcript: Transcript
    earlier: Mapping[str, Reply]
    ignore: Sequence[str]
    masks: Masks
    as_judged: Callable[[str], str] = str
    """Gives a question's text as it was in the recording."""

    async def ask(self, request: ModelRequest, model: str | None, *, again: bool = False) -> Reply:
        request = _masked(request, self.masks)
        key = self._key(request, model)
        as_then = request.mapped(lambda part: map_text(part, self.as_judged))
        reply = None if again else self.earlier.get(self._key(as_then, model))
        try:
            self.transcript.judged[key] = reply or await self.gateway.send(request, self.meter, model)
        except ContextFull as full:
            raise InfraError(f"The transcript is too long for the judge: {full}") from None
        return self.transcript.judged[key]

    def _key(self, request: ModelRequest, model: str | None) -> str:
        question = json.dumps(request.body(), sort_keys=True, ensure_ascii=False)
        return digest(differences.without(self.ignore, question), model)
