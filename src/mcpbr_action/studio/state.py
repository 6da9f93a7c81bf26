"""What one studio holds while it serves."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

import anyio
from anyio.abc import TaskGroup

from mcpbr_action.checks.dumps import from_dump
from mcpbr_action.checks.judging import Dump
from mcpbr_action.checks.observations import Observations
from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.project import load_project
from mcpbr_action.config.server_line import server_config, server_of_a_dump
from mcpbr_action.config.settings import new_run_name
from mcpbr_action.generate.from_trial import HEADING, from_trial
from mcpbr_action.generate.packs import read_packs
from mcpbr_action.record.base import Origin, Record
from mcpbr_action.record.run import Run
from mcpbr_action.record.store import trial_folder
from mcpbr_action.run.checks_only import check_only
from mcpbr_action.run.request import ReferenceFile, RunRequest, local_origin
from mcpbr_action.studio.history import History
from mcpbr_action.studio.live import LiveRun
from mcpbr_action.studio.project_files import ProjectFiles
from mcpbr_action.tasks.scenarios.starter import starter_pack
from mcpbr_action.util.errors import InfraError, UsageError
from mcpbr_action.util.json_data import Json

_POSTED = "request"


class Inspection(Record):
    run: Run
    resources: list[Json]
    prompts: list[Json]
    starter: str
    """A first pack for these tools."""


async def inspect_server(request: RunRequest) -> Inspection:
    project = request.project
    run, seen = await check_only(request)
    if seen is None:
        raise InfraError(run.problems[0].detail, run.problems[0].log)
    return Inspection(
        run=run,
        resources=project.redact([*seen.resources, *seen.resource_templates]),
        prompts=project.redact(seen.prompts),
        starter=starter_pack(run.server.tools if run.server else []),
    )


async def inspect_dump(content: bytes, checkout: Checkout) -> Run:
    dump = Dump(_POSTED, await anyio.to_thread.run_sync(_read_dump, content), lambda tools: {})
    project = load_project(checkout, server_config(_POSTED, server_of_a_dump(_POSTED)), {}, {})
    run, _ = await check_only(RunRequest(project, {}, Origin(timestamp=datetime.now(UTC))), dump)
    return run


def _read_dump(content: bytes) -> Observations:
    try:
        return from_dump(json.loads(content), "The request")
    except (ValueError, RecursionError):
        raise UsageError("The request is not JSON; send the server's `tools/list` reply.") from None


@dataclass
class Studio:
    workspace: ProjectFiles
    history: History
    token: str
    background: TaskGroup
    inspections: dict[str, Inspection] = field(default_factory=dict)
    """The latest of each config."""
    live: LiveRun | None = None

    async def start(self, config: str, scenarios: Sequence[str], reference: str | None) -> LiveRun:
        request = await anyio.to_thread.run_sync(self._scenario_run, config, scenarios, reference)
        if self.live and self.live.running:
            raise UsageError("A run is in progress; wait for it, or stop it.")
        self.live = live = LiveRun(request)
        self.background.start_soon(live.run)
        return live

    def stop(self) -> None:
        if self.live:
            self.live.interruption.cancel()

    def scenario_from(self, config: str, run: str, folder: str) -> str:
        """Write a new pack from the trial in `folder` of the run, and say where."""
        trials = {trial.folder: trial for trial in self.history.record(run, None).trials("mcp")}
        if not (trial := trials.get(folder)):
            raise UsageError(f"The run `{run}` has no such trial with the server.")
        packs = read_packs(self.workspace.project(config), None)
        if not self.workspace.holds(packs.target):
            raise UsageError("The config's packs are outside this folder, where the studio writes nothing.")
        saved = self.history.path(run) / trial_folder(trial.task_id, trial.arm, trial.number)
        return " ".join(packs.save(HEADING, from_trial(packs, saved)))

    def request(self, config: str, **overrides: object) -> RunRequest:
        """`overrides` take the place of the config's keys."""
        self.workspace.require_config(config)
        checkout, environ = self.workspace.checkout, self.workspace.environ
        project = load_project(checkout, checkout.yaml(config), environ, overrides)
        return RunRequest(project, environ, local_origin(checkout))

    def _scenario_run(self, config: str, scenarios: Sequence[str], reference: str | None) -> RunRequest:
        folder = self.history.folder / new_run_name()
        chosen = {"task_ids": list(scenarios)} if scenarios else {}
        # The button says "scenarios", so it must not also pay for the config's benchmark.
        request = self.request(config, benchmark="none", output_dir=str(folder), **chosen)
        if not request.project.config.scenarios:
            raise UsageError(f"{config} names no pack; add `scenarios: [scenarios/*.yaml]` to it.")
        return replace(request, reference=ReferenceFile(self.history.path(reference)) if reference else None)
