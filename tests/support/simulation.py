"""A simulated agent and server, behind the product's own schedule, recordings and gate.

A trial reads the tools' definitions, makes one call, and answers. As in a real run, it replays for as long
as it is shown what its recording was shown.
"""

import itertools
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import anyio
import anyio.lowlevel

from mcpbr_action.gate.comparison import Gate
from mcpbr_action.gate.verdict import conclude
from mcpbr_action.model.budget import Budget
from mcpbr_action.record.base import Location
from mcpbr_action.record.run import Metadata, Run, Settings, TaskResult
from mcpbr_action.record.trial import Difference, ToolUse, Trial
from mcpbr_action.replay.recordings import Recordings
from mcpbr_action.run.plan import planned_slots
from mcpbr_action.run.schedule import Schedule

PLACE = Location(path="mcpbr.yaml")
WRONG, THROWS, DOWN = "wrong", "throws", "down"


@dataclass(frozen=True)
class Commit:
    name: str = "first"
    description: int = 0
    results: dict = field(default_factory=dict)
    """By task, what its call returns. All but WRONG, THROWS and DOWN are as good as each other."""
    skill: float = 1.0
    """The share of its pass chance that the definitions leave the agent."""
    wordings: dict = field(default_factory=dict)
    """By task, how often it was edited."""
    turn_limit: int = 30

    def returning(self, results, name="change"):
        return replace(self, name=name, results=self.results | results)


class World:
    def __init__(self, chances, dice, *, scenarios=False):
        self.chances, self.dice, self.scenarios = dict(chances), dice, scenarios
        self.down = set()
        """The tasks whose backend is out."""
        self.now = datetime(2027, 1, 1, tzinfo=UTC)
        self._shown, self._samples = {}, itertools.count()

    async def run(self, commit, *, trials=1, reference=None, base=None, accept=False):
        tasks = [
            TaskResult(
                instance_id=task,
                fingerprint=f"wording {commit.wordings.get(task, 0)}",
                location=PLACE,
                must_pass=self.scenarios,
                has_recordings=reference is not None,
            )
            for task in self.chances
        ]
        run = Run(metadata=self._metadata(commit, accept), tasks=tasks)
        run.base = Run(metadata=self._metadata(base, False)) if base else None
        comparable = Gate(run, reference).comparable if reference else {}
        origin = (reference or run).metadata.origin
        recordings = Recordings(Path(), comparable, origin, self.now - timedelta(days=30))
        own = {task.instance_id: task for task in tasks}
        for task in tasks:
            task.has_recordings = task.instance_id in comparable

        async def attempt(slot):
            task = slot.task_id
            if slot.arm == "mcp":
                return self._trial(slot, self._shows(commit, task), recordings.source(slot), origin), None
            played = next(trial for trial in own[task].served.trials if trial.number == slot.repeats)
            shown = self._shows(base, task) if base else self._shown[comparable[task].served.trials[0].sample]
            return self._trial(slot, shown, played, run.metadata.origin), None

        schedule = Schedule(run, attempt, 1, Budget(1), lambda count: None)
        await schedule.to_a_verdict(
            planned_slots(tasks, ["mcp"], trials), reference, anyio.lowlevel.checkpoint
        )
        return conclude(run, reference, 0)

    def _metadata(self, commit, accept):
        settings = Settings(model="simulated", max_iterations=commit.turn_limit)
        return Metadata(
            timestamp=self.now,
            commit=commit.name,
            version="simulated",
            config_location=PLACE,
            config=settings,
            accepted=accept,
        )

    def _shows(self, commit, task):
        return (commit.description, commit.skill), DOWN if task in self.down else commit.results.get(task)

    def _trial(self, slot, shown, recording, origin):
        (definitions, result), told = shown, vars(slot)
        then = self._shown[recording.sample] if recording else None
        begun = recording and (recording.begun or (recording.recorded or origin).timestamp)
        if then == shown:
            replayed = {
                "recorded": recording.recorded or origin,
                "begun": begun,
                "difference": None,
                "branched_from": "",
            }
            return recording.model_copy(update=told | replayed)
        midway = then is not None and then[0] == definitions
        chance = 0 if result in (WRONG, THROWS, DOWN) else self.chances[slot.task_id] * definitions[1]
        erred = result in (THROWS, DOWN)
        self._shown[sample := str(next(self._samples))] = shown
        return Trial(
            **told,
            outcome="passed" if self.dice.random() < chance else "failed",
            sample=sample,
            branched_from=recording.sample if midway else "",
            begun=begun if midway else None,
            route="one call",
            difference=then
            and Difference(
                kind="result" if midway else "definition", tool="tool", before=str(then), now=str(shown)
            ),
            server_tools={"tool": ToolUse(calls=1, errors=erred, worked={"arguments": not erred})},
        )


def live_trials(run):
    return sum(not trial.recorded for trial in run.trials("mcp", "control"))
