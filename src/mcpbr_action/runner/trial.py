"""One trial: from its recording if there is one, tried again if it must be, and saved."""

from dataclasses import dataclass

import anyio

from mcpbr_action.model.gateway import Meter
from mcpbr_action.record.store import RECORDING, RunFolder
from mcpbr_action.record.trial import Difference, Slot, Trial
from mcpbr_action.replay.playback import Recording, Replay, StaleRecording
from mcpbr_action.replay.recordings import Recordings
from mcpbr_action.runner.attempt import Bench
from mcpbr_action.runner.evidence import Evidence
from mcpbr_action.tasks.task import Task
from mcpbr_action.util.errors import EngineLost, InfraError, RunAborted


@dataclass(frozen=True)
class TrialRunner:
    bench: Bench
    recordings: Recordings
    folder: RunFolder

    async def run(self, task: Task, slot: Slot) -> tuple[Trial, RunAborted | None]:
        """The second value says why no later trial should start."""
        began = anyio.current_time()
        recording = await anyio.to_thread.run_sync(self.recordings.load, slot)
        evidence = await self._try(task, slot, Meter(), recording, None)
        if isinstance(evidence.error, StaleRecording):
            evidence = await self._try(task, slot, evidence.meter, None, evidence.difference)
        elif evidence.replay and evidence.wholly_replayed:
            evidence.replay.see_outcome(evidence.outcome)
        trial = evidence.trial(slot, anyio.current_time() - began, self.bench.redact)
        files = evidence.files()
        if recording and trial.difference:
            files[RECORDING] = recording.transcript.model_dump_json().encode()
        try:
            with anyio.CancelScope(shield=True):
                await anyio.to_thread.run_sync(self.folder.save_trial, trial, evidence.transcript, files)
        except InfraError as unsaved:
            # Its outcome still counts, but later trials would be paid for and leave nothing.
            return trial, RunAborted(f"{unsaved} Make room, and go on with --resume.")
        return trial, evidence.error if isinstance(evidence.error, RunAborted) else None

    async def _try(
        self, task: Task, slot: Slot, meter: Meter, recording: Recording | None, difference: Difference | None
    ) -> Evidence:
        if not recording and not self.bench.gateway.has_key:
            return Evidence(meter, None, difference, needs_live_run=True)
        for _ in range(2):
            replay = Replay(recording, self.bench.config.replay.ignore) if recording else None
            evidence = Evidence(meter, replay, difference)
            await self.bench.attempt(task, slot.arm, evidence)
            # Once the agent has finished, another try would pay for it again and meet the same verifier.
            settled = evidence.grade or (evidence.stop and not isinstance(evidence.error, EngineLost))
            if not evidence.error or settled or isinstance(evidence.error, RunAborted | StaleRecording):
                break
        return evidence
