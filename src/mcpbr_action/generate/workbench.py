"""Tries scenarios that are in no pack yet. Each is loaded from YAML, so what is proven is what is written."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import anyio

from mcpbr_action.config.project import Project
from mcpbr_action.generate.packs import pack_text
from mcpbr_action.generate.permission import MayCall
from mcpbr_action.record.base import Origin
from mcpbr_action.record.server_info import Tool
from mcpbr_action.record.store import RunFolder, file_name, read_transcript
from mcpbr_action.record.transcript import Transcript
from mcpbr_action.record.trial import Arm, Slot
from mcpbr_action.replay.recordings import Recording
from mcpbr_action.run.trial import TrialSetup, run_trial
from mcpbr_action.server.altered import Break, BrokenServer
from mcpbr_action.tasks.suite import load_suite
from mcpbr_action.tasks.task import Suite, Task
from mcpbr_action.util.json_data import Json

DRAFTS = "drafts"


async def load(project: Project, folder: RunFolder, name: str, pack: Json) -> Suite:
    file = f"{DRAFTS}/{file_name(name)}.yaml"
    folder.save(file, pack_text(folder.path / file, ["A model-written draft. It is not proven."], pack))
    alone = project.with_settings(
        scenarios=[str(folder.path / file)],
        benchmark="none",
        dataset=None,
        task_ids=None,
        exclude_task_ids=[],
        filter_category=[],
    )
    return await anyio.to_thread.run_sync(load_suite, alone)


@dataclass
class Workbench:
    project: Project
    setup: TrialSetup
    folder: RunFolder
    origin: Origin
    tools: Sequence[Tool]
    may_call: MayCall
    fixture: Json
    suites: list[Suite] = field(default_factory=list)
    """All that were loaded. Each knows whether its `teardown` failed."""
    model_calls: int = 0

    async def task(self, scenario: Json) -> Task:
        return await self.first_task(scenario["id"], {"scenarios": [scenario]})

    async def first_task(self, name: str, tests: Json) -> Task:
        self.suites.append(suite := await load(self.project, self.folder, name, self.fixture | tests))
        return suite.tasks[0]

    async def play(
        self,
        task: Task,
        arm: Arm = "mcp",
        number: int = 1,
        *,
        broken: Break | None = None,
        earlier: Recording | None = None,
    ) -> Recording:
        """One trial, which repeats the `earlier` one for as long as it can. Raises RunAborted."""
        setup = replace(self.setup, server=BrokenServer(self.setup.server, broken)) if broken else self.setup
        slot = Slot(task_id=task.id, arm=arm, number=number)
        trial, aborted = await run_trial(setup, earlier, task, slot, self.folder)
        self.model_calls += trial.turns - trial.replayed_turns
        if aborted:
            raise aborted
        return Recording(trial, read_transcript(self.folder.path, trial) or Transcript(), self.origin)
