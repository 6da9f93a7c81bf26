"""Control trials: this run's own trials, played again with the server as it was before the change."""

from dataclasses import dataclass, replace
from pathlib import Path

import anyio

from mcpbr_action.record.run import Run
from mcpbr_action.record.server_info import ServerInfo
from mcpbr_action.record.store import read_transcript
from mcpbr_action.record.transcript import Transcript
from mcpbr_action.record.trial import Slot
from mcpbr_action.replay.recorded_server import RecordedSession
from mcpbr_action.replay.recordings import Recording, Recordings
from mcpbr_action.run.base.control import Base
from mcpbr_action.run.trial import TrialSetup
from mcpbr_action.server.altered import WrappedServer
from mcpbr_action.server.interface import ServedTask, ServerSession
from mcpbr_action.tasks.task import Task


@dataclass(frozen=True)
class Controls:
    run: Run
    reference: Run | None
    base: Base
    recordings: Recordings
    folder: Path

    async def setup_and_recording(
        self, setup: TrialSetup, task: Task, slot: Slot
    ) -> tuple[TrialSetup, Recording | None]:
        """The trial replays for nothing up to the first thing that the earlier server shows differently."""
        setup = replace(setup, build="", asks_again=False)
        recording = await anyio.to_thread.run_sync(self._own_recording, slot)
        if server := await self.base.server():
            config = setup.config.model_copy(update={"mcp_server": server.config})
            return replace(setup, config=config, server=server), recording
        assert self.reference and self.reference.server
        transcripts = await anyio.to_thread.run_sync(self.recordings.transcripts, task.id)
        recorded = _RecordedServer(setup.server, self.reference.server, transcripts, task.injection)
        return replace(setup, server=recorded), recording

    def _own_recording(self, slot: Slot) -> Recording | None:
        task = next(task for task in self.run.tasks if task.instance_id == slot.task_id)
        trial = next(trial for trial in task.served.trials if trial.number == slot.repeats)
        transcript = read_transcript(self.folder, trial)
        # A change that makes a value random must not be excused by its own noise.
        for step in transcript.tool_steps if transcript else ():
            step.varied = None
        return Recording(trial, transcript, self.run.metadata.origin) if transcript else None


@dataclass(frozen=True)
class _RecordedServer(WrappedServer):
    info: ServerInfo
    transcripts: list[Transcript]
    injection: str

    def wrap(self, session: ServerSession, task: ServedTask | None) -> ServerSession:
        return RecordedSession(session, self.info, self.transcripts, self.injection)
