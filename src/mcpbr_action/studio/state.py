"""What one studio holds while it serves."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import anyio
from anyio.abc import TaskGroup

from mcpbr_action.config.project import load_project
from mcpbr_action.config.settings import new_run_name
from mcpbr_action.run.request import ReferenceFile, RunRequest, local_origin
from mcpbr_action.studio.history import History
from mcpbr_action.studio.inspection import Inspection
from mcpbr_action.studio.live import LiveRun
from mcpbr_action.studio.workspace import Workspace
from mcpbr_action.util.errors import UsageError


@dataclass
class Studio:
    workspace: Workspace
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
