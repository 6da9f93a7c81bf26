"""What a trial leaves behind, and the record that is made of it."""

import uuid
from dataclasses import dataclass, field

from mcpbr_action.checks.call_failure import step_failed
from mcpbr_action.model.gateway import Meter
from mcpbr_action.record.messages import Usage
from mcpbr_action.record.store import trial_folder
from mcpbr_action.record.transcript import ToolStep, Transcript
from mcpbr_action.record.trial import Difference, Outcome, Slot, Stop, ToolUse, Trial
from mcpbr_action.replay.playback import Replay
from mcpbr_action.tasks.task import Grade
from mcpbr_action.util.errors import InfraError, ModelRefused, NeedsRecording
from mcpbr_action.util.json_data import digest
from mcpbr_action.util.secrets import Redactor
from mcpbr_action.util.text import one_line

_TESTS_NAMED = 10


@dataclass
class Evidence:
    """Gathered as one try goes, so that it survives whatever ends the try."""

    meter: Meter
    """Shared by all of a trial's tries, as each was paid for."""
    replay: Replay | None
    earlier_difference: Difference | None = None
    """What made an earlier try give up its recording."""
    transcript: Transcript = field(default_factory=Transcript)
    logs: dict[str, str] = field(default_factory=dict)
    stop: Stop | None = None
    seconds: float = 0.0
    grade: Grade | None = None
    server_fault: bool = False
    needs_live_run: bool = False
    unrecorded: NeedsRecording | None = None
    refusal: ModelRefused | None = None
    error: InfraError | None = None

    def end_with(self, error: InfraError) -> None:
        self.error = error
        self.logs["error.txt"] = f"{error}\n{error.log}"

    @property
    def outcome(self) -> Outcome:
        if self.grade is None:
            return "skipped" if self.needs_live_run or self.refusal or self.unrecorded else "error"
        return "passed" if self.grade.passed else "failed"

    @property
    def reason(self) -> str:
        """Why it did not pass."""
        if self.grade:
            return self.grade.reason
        return str(self.error or self.refusal or self.unrecorded or "Needs a live run.")

    @property
    def difference(self) -> Difference | None:
        if self.unrecorded:
            return None
        return self.replay.difference if self.replay else self.earlier_difference

    @property
    def wholly_replayed(self) -> bool:
        replay = self.replay
        if not replay or not self.grade or replay.difference:
            return False
        as_then = self.server_fault == replay.recording.trial.server_fault
        return as_then and all(step.replayed for step in self.transcript.model_steps)

    def files(self) -> dict[str, bytes]:
        grade = self.grade or Grade(passed=False)
        texts = {**self.logs, **grade.files}
        if grade.failing_tests:
            texts["failing-tests.txt"] = "\n".join([*grade.failing_tests, ""])
        files = {name: text.encode(errors="replace") for name, text in texts.items()}
        return files | {"patch.diff": grade.patch} if grade.patch else files

    def trial(self, slot: Slot, wall_seconds: float, redact: Redactor) -> Trial:
        grade = self.grade or Grade(passed=False)
        turns, calls = self.transcript.model_steps, self.transcript.tool_steps
        # A call that got no real reply says nothing of its tool.
        calls = [step for step in calls if step.finished] if self.unrecorded else calls
        replayed = [step for step in turns if step.replayed]
        recording = self.replay.recording if self.replay and (replayed or self.wholly_replayed) else None
        whole = recording if self.wholly_replayed else None
        self.transcript.sample = whole.trial.sample if whole else uuid.uuid4().hex[:16]
        return Trial(
            **slot.model_dump(),
            outcome=self.outcome,
            reason=one_line(redact(self.reason), 500),
            server_fault=self.server_fault,
            needs_live_run=self.needs_live_run,
            needs_recording=self.unrecorded is not None,
            hand_replies=sorted({r.hand_reply for r in self.transcript.requests if r.hand_reply is not None}),
            stop=self.stop,
            usage=sum((step.reply.usage for step in turns), Usage()),
            cost=self.meter.cost,
            saved=sum(each.cost or 0 for each in replayed)
            + sum(each.cost or 0 for each in self.transcript.user_turns if each.replayed),
            sample=self.transcript.sample,
            branched_from=recording.trial.sample if recording and not whole else "",
            recorded=whole.origin if whole else None,
            begun=recording.begun if recording else None,
            route=whole.trial.route
            if whole and whole.trial.route
            else digest([(step.name, step.arguments) for step in calls]),
            replayed_turns=len(replayed),
            difference=self.difference,
            turns=len(turns),
            seconds=round(self.seconds, 3),
            wall_seconds=round(wall_seconds, 3),
            full_seconds=round(wall_seconds + sum(step.seconds for step in replayed), 3),
            server_tools=_tool_use([step for step in calls if step.on_server]),
            builtin_tools=_tool_use([step for step in calls if not step.on_server]),
            failing_tests=list(grade.failing_tests[:_TESTS_NAMED]),
            test_counts=dict(grade.test_counts),
            scorecard=list(grade.scorecard),
            answer_passed=grade.answer_passed,
            metrics=dict(grade.metrics),
            patch_generated=bool(grade.patch),
            patch_applied=grade.patch_applied,
            folder=trial_folder(slot.task_id, slot.arm, slot.number),
        )


def _tool_use(steps: list[ToolStep]) -> dict[str, ToolUse]:
    uses: dict[str, ToolUse] = {}
    for step in steps:
        use = uses.setdefault(step.name, ToolUse())
        use.calls += 1
        failed = step_failed(step)
        if step.on_server:
            call = step.fingerprint
            use.worked[call] = use.worked.get(call, False) or not failed
        if failed:
            use.errors += 1
            use.sample_error = use.sample_error or one_line(step.result.text)
    return uses
