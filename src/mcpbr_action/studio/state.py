"""What one studio holds while it serves."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import anyio
from anyio.abc import TaskGroup

from mcpbr_action.config.project import Project
from mcpbr_action.config.settings import new_run_name
from mcpbr_action.core.options import RunOptions
from mcpbr_action.studio.history import History
from mcpbr_action.studio.inspection import Checked
from mcpbr_action.studio.live import LiveRun
from mcpbr_action.studio.workspace import Workspace
from mcpbr_action.util.errors import UsageError

Parse = Callable[[list[str]], tuple[Project, RunOptions]]
"""What `mcpbr-action run` would do with these flags."""


@dataclass
class Studio:
    workspace: Workspace
    history: History
    parse: Parse
    token: str
    background: TaskGroup
    inspections: dict[str, Checked] = field(default_factory=dict)
    """The latest of each config."""
    live: LiveRun | None = None

    async def start(self, config: str, scenarios: Sequence[str], reference: str | None) -> LiveRun:
        live = await anyio.to_thread.run_sync(self._prepare, config, scenarios, reference)
        if self.live and self.live.running:
            raise UsageError("A run is in progress; wait for it, or stop it.")
        self.live = live
        self.background.start_soon(live.run)
        return live

    def stop(self) -> None:
        if self.live:
            self.live.job.interrupt()

    def load(self, config: str, *flags: str) -> tuple[Project, RunOptions]:
        self.workspace.require_config(config)
        return self.parse([f"--config={config}", *flags])

    def _prepare(self, config: str, scenarios: Sequence[str], reference: str | None) -> LiveRun:
        if not self.workspace.project(config).config.scenarios:
            raise UsageError(f"{config} names no pack; add `scenarios: [scenarios/*.yaml]` to it.")
        folder = self.history.folder / new_run_name()
        # The button says "scenarios", so it must not also pay for the config's benchmark.
        flags = ["--benchmark=none", f"--output-dir={folder}"]
        flags += [f"--task={scenario}" for scenario in scenarios]
        flags += [f"--baseline-results={self.history.path(reference)}"] if reference else []
        return LiveRun(*self.load(config, *flags))
