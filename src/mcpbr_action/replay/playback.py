"""Recorded replies, served for as long as the server shows the agent what it showed then.

A model's next reply depends only on what it has seen, so until the first difference the recorded
reply is a valid sample. Every tool call still really runs. A volatile value is no difference: the new
one takes its place in the later replies.
"""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property, partial

from mcpbr_action.checks.unstable_parts import Unstable, joined
from mcpbr_action.model.backend import ModelRequest
from mcpbr_action.record.messages import Content, Message, blocks_of, is_tool_use
from mcpbr_action.record.server_info import Tool
from mcpbr_action.record.transcript import ModelStep, ServerView, ToolResult, ToolStep, Transcript, UserTurn
from mcpbr_action.record.trial import Difference, Outcome
from mcpbr_action.replay import differences
from mcpbr_action.replay.forms import Kind
from mcpbr_action.replay.moments import Clocks
from mcpbr_action.replay.recordings import Recording
from mcpbr_action.replay.swaps import Places, Swaps, Unsure
from mcpbr_action.replay.volatility import places_by_step, recorded_places, unstable_definitions
from mcpbr_action.replay.words import Word
from mcpbr_action.util.errors import InfraError


class StaleRecording(InfraError):
    """The trial cannot go on from its recording, and has to start afresh."""


class Replay:
    def __init__(
        self,
        recording: Recording,
        ignore: Sequence[str],
        expected: str = "",
        unstable: Unstable | None = None,
        told: str = "",
        build: str = "",
    ) -> None:
        """`expected` is what the grading looks for, `told` what the user says, and `build` the server's."""
        self.recording = recording
        self.difference: Difference | None = None
        self.served: list[ModelStep] = []
        self._ignore = ignore
        self._expected = expected
        self._unstable = unstable
        self._steps = recording.transcript.model_steps
        self._calls = {at: call.model_copy() for at, call in enumerate(recording.transcript.tool_steps)}
        """Those still to be made, by their places among the recording's."""
        self._swaps = Swaps(told, expected)
        self._swapped: list[tuple[str, Difference]] = []
        """Each recorded result whose values were swapped, and the difference that it would else have been."""
        self._user_messages: list[tuple[str, str]] = []
        """Those of a played user that were served with new values, each beside the recorded one."""
        self._began = datetime.now(UTC)
        self._is_the_same_build = bool(build) and build == recording.transcript.build
        self._workspace_differs = False
        self._tools_before: dict[str, Tool] = {}
        self._tools_now: dict[str, Tool] = {}
        self._tools_changed = False
        self.delay = 0.0
        """Seconds by which the server is plainly slower than it was; negative if it is faster."""

    @property
    def exhausted(self) -> bool:
        return len(self.served) == len(self._steps)

    def see_server(self, view: ServerView) -> None:
        before = self.recording.transcript.server or ServerView(instructions="", tools={})
        if differences.in_view(before, view, self._ignore, self._unstable):
            between_trials = unstable_definitions(self.recording.transcript, self._others)
            self._unstable = joined(self._unstable or {}, between_trials)
            self.difference = differences.in_view(before, view, self._ignore, self._unstable)
        self._workspace_differs = view.wrote != before.wrote
        self._tools_before, self._tools_now = before.tools, view.tools

    def see_tools(self, changed: dict[str, Tool] | None) -> None:
        """Before each turn, with the server's tools if it has changed them."""
        self._tools_changed |= changed is not None
        recorded = None if self.exhausted else self._steps[len(self.served)].server_tools
        if self.difference or self.exhausted or (changed is None and recorded is None):
            return
        self._tools_before = self._tools_before if recorded is None else recorded
        self._tools_now = self._tools_now if changed is None else changed
        before, now = (
            ServerView(instructions="", tools=each) for each in (self._tools_before, self._tools_now)
        )
        self.difference = differences.in_view(before, now, self._ignore, self._unstable)

    def counterpart(self, step: ToolStep) -> ToolStep | None:
        at = self._place_of(step)
        return None if at is None else self._calls[at]

    def _place_of(self, step: ToolStep) -> int | None:
        """By content and not by position, because an agent may make a turn's calls all at once."""
        calls = {} if self.difference else self._calls
        made = step.name, step.arguments
        return next((at for at, call in calls.items() if (call.name, call.arguments) == made), None)

    def see_call(self, step: ToolStep, index: int) -> None:
        at = self._place_of(step)
        if same := None if at is None else self._calls.pop(at):
            step.recorded_as = same.recorded_as
        # The shell's output is full of timings and such. It counts once the server may be the cause.
        if self.difference or not (step.on_server or (same and self._workspace_differs)):
            return
        if same and step.on_server:
            self._workspace_differs |= step.finished and step.wrote != same.wrote
            shorter, longer = sorted([same.seconds, step.seconds])
            plain = longer > 2 * shorter + 1
            self.delay += (step.seconds - same.seconds) * plain
            if not (same.finished and step.finished) and not plain:
                # It is the agent's time that ran out, at about the same point.
                return
        before = same.result if same else ToolResult.of("(not called)")
        found = self._compared(step, index, before, step.result, self._ignore)
        # What the user ignores needs no evidence, but must not hide an id that has been replaced.
        is_ignored = not found and not self._swaps.kinds and before.content != step.result.content
        if same and at is not None and not is_ignored:
            found = self._despite_volatile_values(step, index, same, at, found)
        was_shown_its_text = self.recording.transcript.results_as_written and step.result.written
        as_written = partial(self._compared, step, index, before, step.result.as_written, self._ignore)
        if found and was_shown_its_text and not as_written():
            # It is not the server that has changed, so there is no difference to hold against it.
            raise StaleRecording("The model is now shown this result in another form.")
        self.difference = found

    def _compared(
        self, step: ToolStep, index: int, before: ToolResult, now: ToolResult, ignore: Sequence[str]
    ) -> Difference | None:
        found = differences.in_result(step.name, step.arguments, before, now, ignore, self._to_come)
        return found and found.model_copy(update={"step": index})

    def _despite_volatile_values(
        self, step: ToolStep, index: int, same: ToolStep, at: int, plainly: Difference | None
    ) -> Difference | None:
        """The difference that is left when they are swapped. `plainly` is the one before that."""

        def is_volatile(word: Word, kind: Kind) -> bool:
            # One build has then given both answers. An amount is more likely its backend's news.
            by_the_build = self._is_the_same_build and kind != "amount"
            return self._places[at].get(word.number) == word.text or by_the_build

        old, new = differences.as_text(same.result), differences.as_text(step.result)
        span = self.recording.transcript.span or (self._began, self._began)
        reading = self._swaps.take(old, new, Clocks(span, (self._began, datetime.now(UTC))), is_volatile)
        if old != new and (unswapped := plainly or self._compared(step, index, same.result, step.result, ())):
            self._swapped.append((old, unswapped))
        if reading.explained:
            places = recorded_places(same) if old == new else reading.places_now(self._places[at])
            is_known = places or same.volatile is not None or same.varied is not None
            step.volatile = places if is_known else None
            return None
        before = same.result.with_text(partial(self._swaps.text, sure=False))
        if not self._swaps.kinds or before.content == step.result.content:
            return plainly
        if not (found := self._compared(step, index, before, step.result, self._ignore)):
            return None
        before, now = (each.with_text(self._swaps.blanked) for each in (before, step.result))
        return self._compared(step, index, before, now, self._ignore) or found

    @cached_property
    def _others(self) -> list[Transcript]:
        return [each for each in self.recording.of_its_run() if each != self.recording.transcript]

    @cached_property
    def _places(self) -> list[Places]:
        return places_by_step(self.recording.transcript, self._others)

    def see_outcome(self, outcome: Outcome) -> None:
        """The same steps graded differently are a real sample, and dropping it would hide a lossy server."""
        if outcome != self.recording.trial.outcome:
            self.difference = Difference(kind="grade", before=self.recording.trial.outcome, now=outcome)

    def _to_come(self) -> str:
        """All that a result could still reach: the recorded calls and words, and the grading."""
        calls = json.dumps([call.arguments for call in self._calls.values()], ensure_ascii=False)
        words = (step.reply.text for step in self._steps[len(self.served) :])
        # In a pattern, a value's punctuation is escaped.
        return "\n".join([calls, *words, re.sub(r"\\[A-Za-z]", " ", self._expected).replace("\\", "")])

    def next_step(self, sent: Callable[[], list[Message]]) -> ModelStep | None:
        """`sent` gives what the agent has added to the conversation since the last reply."""
        if self.difference or self.exhausted:
            return None
        recorded = self._steps[len(self.served)]
        step = recorded.model_copy(update={"replayed": True})
        if self._swaps.kinds:
            try:
                content = self._swaps.reply(step.reply.content)
            except Unsure as doubt:
                sources = [difference for text, difference in self._swapped if str(doubt) in text]
                self.difference = sources[-1] if sources else self._swapped[-1][1]
                return None
            step.sent, step.reply = sent(), step.reply.model_copy(update={"content": content})
            self._expect_calls(recorded, step)
        self.served.append(step)
        return step

    def user_turn(self, number: int) -> UserTurn | None:
        """A user who has heard the same answers says the same."""
        turns = self.recording.transcript.user_turns
        if self.difference or number >= len(turns):
            return None
        message = recorded = turns[number].message
        if recorded and self._swaps.kinds:
            message = self._swaps.text(recorded, sure=False)
            self._user_messages.append((message, recorded))
        return turns[number].model_copy(update={"message": message, "replayed": True})

    def _expect_calls(self, recorded: ModelStep, step: ModelStep) -> None:
        waiting = list(self._calls.values())
        for old, new in zip(recorded.reply.tool_uses, step.reply.tool_uses, strict=True):
            name = tool.name if (tool := self.recording.transcript.offered.get(old["name"])) else old["name"]
            call = next(
                (each for each in waiting if (each.name, each.arguments) == (name, old["input"])), None
            )
            if call and new["input"] != old["input"]:
                waiting = [each for each in waiting if each is not call]
                call.recorded_as, call.arguments = call.fingerprint, new["input"]

    def as_judged(self, question: str) -> str:
        """A question for the judge, with the recorded answers. Another id or time changes no verdict."""
        if "amount" in self._swaps.kinds:
            return question
        answers = [
            (new.reply.text, old.reply.text) for new, old in zip(self.served, self._steps, strict=False)
        ]
        for texts in (*answers, *self._user_messages):
            new, old = (json.dumps(text, ensure_ascii=False) for text in texts)
            question = question.replace(new, old)
        return question

    def as_recorded(self, request: ModelRequest) -> ModelRequest:
        """`request` with its replayed turns as the model saw them: thinking is bound to its conversation."""
        messages = request.messages
        replies = [index for index, message in enumerate(messages) if message["role"] == "assistant"]
        count, transcript = len(self.served), self.recording.transcript
        # An agent that has summarised its history no longer holds the replayed turns.
        if (
            not count
            or len(replies) < count
            or _ids(messages[replies[count - 1]]["content"]) != _ids(self.served[-1].reply.content)
        ):
            return request
        prefix: list[Message] = []
        for step in self.served:
            prefix += [*step.sent, {"role": "assistant", "content": step.reply.content}]
        same_tools = {tool["name"] for tool in request.tools} == {tool["name"] for tool in transcript.tools}
        return replace(
            request,
            system=transcript.system or request.system,
            tools=transcript.tools if same_tools and not self._tools_changed else request.tools,
            messages=prefix + messages[replies[count - 1] + 1 :],
        )


def _ids(content: Content) -> list[str]:
    return [block["id"] for block in blocks_of(content) if is_tool_use(block)]
