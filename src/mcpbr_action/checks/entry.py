"""From observations to a run's record: what the config adds to them, the rules, and the source lines."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import anyio

from mcpbr_action.checks.assessment import assess, require_known_rules
from mcpbr_action.checks.catalog import outputs, passages, server_info
from mcpbr_action.checks.credentials import credentials
from mcpbr_action.checks.dumps import load_dump
from mcpbr_action.checks.observations import Observations
from mcpbr_action.checks.sarif_import import sarif_results
from mcpbr_action.checks.source_lines import locate
from mcpbr_action.checks.tool_effects import uncalled_note
from mcpbr_action.checks.tool_selection import observe_selection
from mcpbr_action.config.project import Project
from mcpbr_action.model.gateway import Gateway, Meter
from mcpbr_action.model.prices import assumed_trial_cost
from mcpbr_action.record.base import Location
from mcpbr_action.record.run import Run
from mcpbr_action.record.server_info import ServerInfo
from mcpbr_action.util.errors import ContextFull, ServerFault
from mcpbr_action.util.files import read_json

Locate = Callable[[set[str]], dict[str, Location]]


@dataclass
class Inspection:
    """Reads the config's files first, so that a mistake in one is told before any server starts."""

    project: Project
    gateway: Gateway

    def __post_init__(self) -> None:
        self._settings = settings = self.project.config.checks
        path = self.project.checkout.path
        require_known_rules(settings)
        self._snapshot = load_dump(path(settings.snapshot), settings.snapshot) if settings.snapshot else None
        self._sarif = {name: read_json(path(name), name) for name in settings.sarif}

    async def record(self, seen: Observations, run: Run, where: Locate | None = None) -> None:
        """Set the run's `checks` and `findings`, and its `server` if it has none."""
        info = await anyio.to_thread.run_sync(server_info, seen)
        run.server = run.server or info
        if seen.live and seen.live.not_called:
            run.notes.append(uncalled_note(seen.live.not_called))
        if self._sarif:
            names = {tool.name for tool in info.tools}
            seen.outside = [
                each for file, data in self._sarif.items() for each in sarif_results(data, file, names)
            ]
        try:
            if self._settings.model and (obstacle := await self._ask_model(seen, info)):
                run.notes.append(f"`checks.model` was not asked, because {obstacle}.")
        finally:
            # What needs no model is kept even if the model fails.
            await anyio.to_thread.run_sync(self._judge, seen, run, where or self._in_source)

    async def _ask_model(self, seen: Observations, info: ServerInfo) -> str | None:
        if not self.gateway.has_key:
            return "there is no model key"
        ask = partial(self.gateway.send, meter=Meter(), model=self._settings.model)
        try:
            seen.selection = await observe_selection(info.tools, seen.server_name, ask)
        except (ServerFault, ContextFull):
            return "the model API cannot take these tools"
        return None

    def _judge(self, seen: Observations, run: Run, where: Locate) -> None:
        report, findings = assess(seen, self._settings)
        report.locations = where(set(report.tokens_by_tool))
        report.snapshot = server_info(self._snapshot).tools if self._snapshot else None
        report.snapshot_outputs = outputs(self._snapshot) if self._snapshot else {}
        tariff, turns = self.gateway.tariff, self.project.config.max_iterations
        if tariff.known:
            served, bare = (
                assumed_trial_cost(tariff, int(n), turns) for n in (report.metrics["tool_tokens"], 0)
            )
            report.metrics["usd_per_task"] = round(served - bare, 5)
        for found in findings:
            found.location = found.location or report.locations.get(found.tool or "")
        run.checks, run.findings = report, findings
        if any(found.rule == "secret-in-definition" and not found.waived for found in findings):
            # From here on it is masked like a configured one, in the transcripts too.
            redact = self.project.redact
            redact.add(found.secret for each in passages(seen) for found in credentials(each.text))
            run.server = run.server and run.server.redacted(redact)

    def _in_source(self, tools: set[str]) -> dict[str, Location]:
        return locate(self.project.checkout.path("."), tools, self.project.config.mcp_server.args)
