"""A run in progress, as the page watches it."""

from collections import deque
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import anyio

from mcpbr_action.record.run import Run
from mcpbr_action.record.transcript import Transcript
from mcpbr_action.record.trial import Arm, Trial
from mcpbr_action.report.headline import headline
from mcpbr_action.report.html.trace import outline, trace
from mcpbr_action.run.flow import perform
from mcpbr_action.run.progress import Progress
from mcpbr_action.run.request import RunRequest
from mcpbr_action.util.errors import McpbrError, own_fault
from mcpbr_action.util.json_data import Json
from mcpbr_action.util.text import one_line

_TRIALS_KEPT = 200


@dataclass
class _Watched:
    id: int
    task_id: str
    arm: Arm
    transcript: Transcript
    trial: Trial | None = None


class LiveRun(Progress):
    def __init__(self, request: RunRequest) -> None:
        super().__init__(request.project.redact)
        self.interruption = anyio.CancelScope()
        self.running = True
        self._request, self._project = request, request.project
        self._ids = count()
        self._watched: deque[_Watched] = deque(maxlen=_TRIALS_KEPT)
        self._said = "Starting."
        self._run: Run | None = None

    async def run(self) -> None:
        try:
            self._run = await perform(self._request, self, self.interruption)
            self.say(headline(self._run))
        except McpbrError as error:
            self.say(str(error))
        except Exception as error:
            # The studio outlives a run that breaks.
            fault = own_fault(error)
            super().say(fault.log)
            self.say(f"{fault} The studio's terminal has the details.")
        finally:
            self.running = False

    def say(self, line: str) -> None:
        self._said = one_line(self._project.redact(line), 1000)

    def began(self, task_id: str, arm: Arm, transcript: Transcript) -> None:
        self._watched.append(_Watched(next(self._ids), task_id, arm, transcript))

    def finished(self, trial: Trial) -> None:
        super().finished(trial)
        going = (each for each in self._watched if not each.trial)
        watched = next((each for each in going if each.transcript.sample == trial.sample), None)
        if watched is None:
            self.began(trial.task_id, trial.arm, Transcript())
        (watched or self._watched[-1]).trial = trial

    def state(self, chosen: int | None) -> Json:
        """Every trial in a word, and one in full: the chosen one, or else the most telling."""
        unfinished = "running" if self.running else "abandoned"

        def rank(each: _Watched) -> tuple[bool, bool, bool]:
            missed = each.trial is not None and each.trial.outcome != "passed"
            return each.id != chosen, each.arm != "mcp", not missed

        shown = min(self._watched, key=rank, default=None)
        return {
            "config": self._project.document.name,
            "running": self.running,
            "status": self._said,
            "verdict": self._run and self._run.verdict,
            "run": self._run and Path(self._project.config.output_dir).name,
            "trials": [
                {
                    "id": each.id,
                    "task": one_line(each.task_id),
                    "arm": each.arm,
                    "outcome": each.trial.outcome if each.trial else unfinished,
                }
                for each in self._watched
            ],
            "shown": shown and self._in_full(shown),
        }

    def _in_full(self, watched: _Watched) -> Json:
        # Secrets go before text is cut, as half of one would not be found.
        redact, trial = self._project.redact, watched.trial
        transcript = watched.transcript.redacted(redact)
        result = trial and outline(trial.redacted(redact))
        folder = trial.folder if trial and trial.arm == "mcp" and trial.scored else None
        return {"id": watched.id, "rows": trace(transcript), "result": result, "folder": folder}
