"""Recorded replies, served for as long as the server shows the agent what it showed then.

A model's next reply depends only on what it has seen, so until the first difference the recorded
reply is a valid sample. Every tool call still really runs.
"""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path

from mcpbr_action.checks.unstable_parts import Unstable
from mcpbr_action.model.backend import ModelRequest
from mcpbr_action.record.base import Origin
from mcpbr_action.record.messages import Content, Message, blocks_of, is_tool_use
from mcpbr_action.record.run import TaskResult
from mcpbr_action.record.server_info import Tool
from mcpbr_action.record.store import RunFolder, read_transcript, trial_folder
from mcpbr_action.record.transcript import ModelStep, ServerView, ToolResult, ToolStep, Transcript
from mcpbr_action.record.trial import Arm, Difference, Outcome, Slot, Trial
from mcpbr_action.replay import differences
from mcpbr_action.util.errors import InfraError


class StaleRecording(InfraError):
    """The trial cannot go on from its recording, and has to start afresh."""


@dataclass(frozen=True)
class Recording:
    trial: Trial
    transcript: Transcript
    origin: Origin
    """The run in which the model was really called."""

    @property
    def begun(self) -> datetime:
        return _begun(self.trial, self.origin)


def _begun(trial: Trial, origin: Origin) -> datetime:
    """A recording is as old as its oldest turn."""
    return trial.begun or (trial.recorded or origin).timestamp


class Replay:
    def __init__(
        self,
        recording: Recording,
        ignore: Sequence[str],
        expected: str = "",
        unstable: Unstable | None = None,
    ) -> None:
        """`expected` is what the task's grading looks for."""
        self.recording = recording
        self.difference: Difference | None = None
        self.served: list[ModelStep] = []
        self._ignore = ignore
        self._expected = expected
        self._unstable = unstable
        self._steps = recording.transcript.model_steps
        self._calls = recording.transcript.tool_steps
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
        """By content and not by position, because an agent may make a turn's calls all at once."""
        calls = [] if self.difference else self._calls
        return next(
            (call for call in calls if (call.name, call.arguments) == (step.name, step.arguments)), None
        )

    def see_call(self, step: ToolStep, index: int) -> None:
        if same := self.counterpart(step):
            self._calls.remove(same)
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
        compare = partial(differences.in_result, step.name, step.arguments, before)
        found = compare(step.result, self._ignore, self._to_come)
        if found and self.recording.transcript.results_as_written:
            found = compare(step.result.as_written, self._ignore, self._to_come)
            if not found:
                # It is not the server that has changed, so there is no difference to hold against it.
                raise StaleRecording("The model is now shown this result in another form.")
        if found:
            self.difference = found.model_copy(update={"step": index})

    def see_outcome(self, outcome: Outcome) -> None:
        """The same steps graded differently are a real sample, and dropping it would hide a lossy server."""
        if outcome != self.recording.trial.outcome:
            self.difference = Difference(kind="grade", before=self.recording.trial.outcome, now=outcome)

    def _to_come(self) -> str:
        """All that a result could still reach: the recorded calls and words, and the grading."""
        calls = json.dumps([call.arguments for call in self._calls], ensure_ascii=False)
        words = (step.reply.text for step in self._steps[len(self.served) :])
        # In a pattern, a value's punctuation is escaped.
        return "\n".join([calls, *words, re.sub(r"\\[A-Za-z]", " ", self._expected).replace("\\", "")])

    def next_step(self) -> ModelStep | None:
        if self.difference or self.exhausted:
            return None
        self.served.append(self._steps[len(self.served)].model_copy(update={"replayed": True}))
        return self.served[-1]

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


class Recordings:
    def __init__(
        self, folder: Path, comparable: Mapping[str, TaskResult], origin: Origin, since: datetime
    ) -> None:
        """`comparable` has the reference's results for the tasks that match; `origin` is the reference's."""
        self._folder = folder
        self._tasks = comparable
        self._origin = origin
        self._since = since

    def has(self, slot: Slot) -> bool:
        trial = self.source(slot)
        return trial is not None and self._is_saved(trial)

    def load(self, slot: Slot) -> Recording | None:
        trial = self.source(slot)
        transcript = read_transcript(self._folder, trial) if trial else None
        return Recording(trial, transcript, trial.recorded or self._origin) if trial and transcript else None

    def baseline(self, task_id: str) -> list[Trial]:
        """The arm without the server does not depend on the server, so its trials stand as they are."""
        return list(filter(self._is_usable, self._counted(task_id, "baseline")))

    def any_of(self, task_id: str) -> bool:
        """Whatever their age, they show what the server returned."""
        return any(map(self._is_saved, self._counted(task_id, "mcp")))

    def transcripts(self, task_id: str) -> list[Transcript]:
        """With the server, whatever their age. Those that passed come first."""
        trials = sorted(self._counted(task_id, "mcp"), key=lambda trial: trial.outcome != "passed")
        return list(filter(None, (read_transcript(self._folder, trial) for trial in trials)))

    def carry_over(self, trial: Trial, number: int, into: RunFolder) -> Trial:
        """One of `baseline`'s trials as a trial of this run, with its files."""
        changes = {
            "number": number,
            "folder": trial_folder(trial.task_id, trial.arm, number),
            "recorded": trial.recorded or self._origin,
            "replayed_turns": trial.turns,
            "cost": 0.0,
            "saved": trial.saved + (trial.cost or 0),
        }
        carried = trial.model_copy(update=changes)
        into.copy_trial(self._folder / trial_folder(trial.task_id, trial.arm, trial.number), carried)
        return carried

    def source(self, slot: Slot) -> Trial | None:
        # A trial that is to confirm how the agent does has to be a new sample of it.
        number = slot.repeats or (None if slot.confirming else slot.number)
        trials = self._counted(slot.task_id, "mcp") if slot.arm == "mcp" else []
        return next(filter(self._is_usable, trials[number - 1 : number] if number else ()), None)

    def _counted(self, task_id: str, arm: Arm) -> list[Trial]:
        result = self._tasks[task_id].arm(arm) if task_id in self._tasks else None
        return result.counted if result else []

    def _is_usable(self, trial: Trial) -> bool:
        return bool(trial.sample) and _begun(trial, self._origin) > self._since

    def _is_saved(self, trial: Trial) -> bool:
        return (self._folder / trial_folder(trial.task_id, trial.arm, trial.number)).is_dir()
