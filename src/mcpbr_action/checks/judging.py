"""From what was seen to findings. Nothing here waits, so a dump can be checked with no event loop."""

from collections.abc import Callable
from dataclasses import dataclass

from mcpbr_action.checks.assessment import require_known_rules
from mcpbr_action.checks.definitions import outputs, server_info
from mcpbr_action.checks.dumps import load_dump
from mcpbr_action.checks.masking import assess_masked, masked
from mcpbr_action.checks.observations import Observations
from mcpbr_action.checks.probed import Probed
from mcpbr_action.checks.sarif_import import sarif_results
from mcpbr_action.checks.sweep.notes import notes_on
from mcpbr_action.checks.tool_effects import uncalled_note
from mcpbr_action.config.project import Project
from mcpbr_action.model.prices import Tariff, assumed_trial_cost
from mcpbr_action.record.base import Location
from mcpbr_action.record.check_report import CheckReport
from mcpbr_action.record.run import Finding, Run
from mcpbr_action.record.server_info import ServerInfo
from mcpbr_action.util.files import read_json

Locate = Callable[[set[str]], dict[str, Location]]
"""Finds where each of these tools is defined."""


@dataclass(frozen=True)
class Dump:
    """A saved `tools/list` reply, in place of a server to probe."""

    name: str
    seen: Observations
    locate: Locate


@dataclass
class Checked:
    seen: Observations
    server: ServerInfo
    report: CheckReport
    findings: list[Finding]
    notes: list[str]
    model_failure: Exception | None = None

    def enter_in(self, run: Run) -> None:
        """Then raises any failure of `checks.model`, so that what needed no model is kept."""
        run.server, run.checks, run.findings = self.server, self.report, self.findings
        run.notes += self.notes
        if self.model_failure:
            raise self.model_failure


class Inputs:
    """The files that the config names: the snapshot, and other scanners' results."""

    def __init__(self, project: Project) -> None:
        settings, path = project.config.checks, project.checkout.path
        require_known_rules(settings)
        self.snapshot = load_dump(path(settings.snapshot), settings.snapshot) if settings.snapshot else None
        project.redact.spare_names(self.snapshot.tools if self.snapshot else ())
        self.scans = {name: read_json(path(name), name) for name in settings.sarif}


class Evidence:
    """What was seen, masked and ready to be judged. A model's choices may still be added to `seen`."""

    def __init__(self, project: Project, inputs: Inputs, probed: Probed) -> None:
        self._project, self._snapshot, self._probed = project, inputs.snapshot, probed
        self.seen = masked(probed.seen, project)
        self.server = server_info(self.seen)
        self.notes = [*probed.notes, *_notes(self.seen)]
        if scans := inputs.scans.items():
            names = {tool.name for tool in self.server.tools}
            self.seen.outside = [each for file, data in scans for each in sarif_results(data, file, names)]

    def judged(self, tariff: Tariff, where: Locate) -> Checked:
        project, real, seen = self._project, self._probed.seen, self.seen
        real.outside, real.selection = seen.outside, seen.selection
        report, findings = assess_masked(real, seen, project)
        snapshot = self._snapshot and masked(self._snapshot, project)
        report.locations = where(set(report.tokens_by_tool))
        report.snapshot = server_info(snapshot).tools if snapshot else None
        report.snapshot_outputs = outputs(snapshot) if snapshot else {}
        report.variables = self._probed.variables
        if tariff.known:
            turns, tokens = project.config.max_iterations, int(report.metrics["tool_tokens"])
            served, bare = (assumed_trial_cost(tariff, count, turns) for count in (tokens, 0))
            report.metrics["usd_per_task"] = round(served - bare, 5)
        for found in findings:
            found.location = found.location or report.locations.get(found.tool or "")
        return Checked(seen, self.server, report, findings, self.notes)


def judge_dump(project: Project, tariff: Tariff, dump: Dump) -> Checked:
    """It does not ask `checks.model`."""
    return Evidence(project, Inputs(project), Probed(dump.seen)).judged(tariff, dump.locate)


def _notes(seen: Observations) -> list[str]:
    notes = []
    if seen.abridged:
        notes.append("The server starts only with a task, so the checks read its definitions alone.")
    if seen.live and seen.live.not_called:
        notes.append(uncalled_note(seen.live.not_called, sealed=seen.live.swept is not None))
    if seen.live and seen.live.swept:
        notes += notes_on(seen.live.swept)
    return notes
