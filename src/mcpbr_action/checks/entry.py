"""The one way into the checks: observe a server or a dump, apply the rules, and find the source lines."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import anyio

from mcpbr_action.checks.assessment import require_known_rules
from mcpbr_action.checks.definitions import outputs, server_info
from mcpbr_action.checks.dumps import load_dump
from mcpbr_action.checks.masking import as_observed, assess_masked, masked, masked_server
from mcpbr_action.checks.observations import Observations
from mcpbr_action.checks.package.occasions import without_the_package
from mcpbr_action.checks.probed import Probed
from mcpbr_action.checks.sarif_import import sarif_results
from mcpbr_action.checks.source_lines import locate
from mcpbr_action.checks.sweep.notes import notes_on
from mcpbr_action.checks.tool_effects import uncalled_note
from mcpbr_action.checks.tool_selection import observe_selection
from mcpbr_action.checks.working_tools import note_working_and_broken
from mcpbr_action.config.project import Project
from mcpbr_action.config.server import ServerConfig
from mcpbr_action.model.gateway import Gateway, Meter
from mcpbr_action.model.prices import Tariff, assumed_trial_cost
from mcpbr_action.record.base import Location
from mcpbr_action.record.check_report import CheckReport, GoodCalls
from mcpbr_action.record.run import Finding, Run
from mcpbr_action.record.server_info import ServerInfo
from mcpbr_action.util.errors import ContextFull, ServerFault
from mcpbr_action.util.files import read_json

if TYPE_CHECKING:
    from mcpbr_action.server.launcher import Server

Locate = Callable[[set[str]], dict[str, Location]]
"""Finds where each of these tools is defined."""


@dataclass(frozen=True)
class Dump:
    """A saved `tools/list` reply, in place of a server to probe."""

    name: str
    seen: Observations
    locate: Locate


@dataclass(frozen=True)
class Checked:
    seen: Observations
    server: ServerInfo
    report: CheckReport
    findings: list[Finding]
    notes: list[str]
    model_failure: Exception | None

    def enter_in(self, run: Run) -> None:
        """Then raises any failure of `checks.model`, so that what needed no model is kept."""
        run.server, run.checks, run.findings = self.server, self.report, self.findings
        run.notes += self.notes
        if self.model_failure:
            raise self.model_failure


async def run_checks(
    project: Project,
    gateway: Gateway,
    subject: "Server | Dump",
    *,
    with_a_task: ServerInfo | None = None,
    reference: Run | None = None,
) -> Checked:
    """Raises ServerFault if the server will not start, unless it has shown `with_a_task` that it can.

    The calls that worked in the `reference` are made again.
    """
    settings, failure = project.config.checks, None
    # First, so that a mistake in one of the config's files is told before any server starts.
    snapshot, scans = await anyio.to_thread.run_sync(_read_inputs, project)

    probed = (
        Probed(subject.seen)
        if isinstance(subject, Dump)
        else await _probe(subject, project, with_a_task, reference)
    )
    real, seen = probed.seen, await anyio.to_thread.run_sync(masked, probed.seen, project)
    notes = list(probed.notes)
    if seen.abridged:
        notes.append("The server starts only with a task, so the checks read its definitions alone.")
    if seen.live and seen.live.not_called:
        notes.append(uncalled_note(seen.live.not_called, sealed=seen.live.swept is not None))
    if seen.live and seen.live.swept:
        notes += notes_on(seen.live.swept)
    info = await anyio.to_thread.run_sync(server_info, seen)
    if scans:
        names = {tool.name for tool in info.tools}
        seen.outside = [each for file, data in scans.items() for each in sarif_results(data, file, names)]
    try:
        if settings.model and (obstacle := await _ask_model(gateway, settings.model, seen, info)):
            notes.append(f"`checks.model` was not asked, because {obstacle}.")
    except Exception as error:
        failure = error

    where = subject.locate if isinstance(subject, Dump) else partial(_in_source, project)
    real.outside, real.selection = seen.outside, seen.selection
    report, findings = await anyio.to_thread.run_sync(
        _judge, project, gateway.tariff, real, seen, snapshot, where
    )
    report.variables = probed.variables
    server = masked_server(with_a_task, project) if with_a_task else info
    return Checked(seen, server, report, findings, notes, failure)


async def repeat_calls_of_the_base(
    run: Run, reference: Run | None, project: Project, server: "Server"
) -> None:
    """The base is probed last. Where a tool works there and failed here, make the same call here too."""
    if not (run.checks and run.base and run.base.checks):
        return
    tried = reference.checks.working_calls() if reference and reference.checks else {}
    worked = run.base.checks.working_calls()
    if open_tools := [
        tool for tool in run.checks.broken if tool in worked and tried.get(tool) != worked[tool]
    ]:
        real, again = (await _probe(server, without_the_package(project), None, run.base)).seen, CheckReport()
        note_working_and_broken(again, await anyio.to_thread.run_sync(masked, real, project))
        for tool in open_tools:
            if tool not in again.broken:
                del run.checks.broken[tool]
            if tool in again.working:
                run.checks.working.append(tool)
            run.checks.calls[tool] = again.calls.get(tool, GoodCalls(arguments=[]))


def _read_inputs(project: Project) -> tuple[Observations | None, dict[str, object]]:
    """The snapshot, and other scanners' results by file."""
    settings, path = project.config.checks, project.checkout.path
    require_known_rules(settings)
    snapshot = load_dump(path(settings.snapshot), settings.snapshot) if settings.snapshot else None
    project.redact.spare_names(snapshot.tools if snapshot else ())
    return snapshot, {name: read_json(path(name), name) for name in settings.sarif}


async def _probe(
    server: "Server", project: Project, with_a_task: ServerInfo | None, reference: Run | None
) -> Probed:
    # A dump is spared this import.
    from mcpbr_action.checks.sealing import probe

    if with_a_task is None:
        return await probe(server, project, reference)
    if not _needs_a_task(server.config):
        # It has just started with a task, so it is the empty folder that it refuses, as a git server does.
        with contextlib.suppress(ServerFault):
            return await probe(server, project, reference)
    return Probed(as_observed(with_a_task, server.config.name))


def _needs_a_task(config: ServerConfig) -> bool:
    """The checks can offer a scratch `{workdir}`, but no task's image or repository."""
    beyond_a_folder = config.placeholders if config.setup_command else config.placeholders - {"workdir"}
    return config.image == "task" or bool(beyond_a_folder)


async def _ask_model(gateway: Gateway, model: str, seen: Observations, info: ServerInfo) -> str | None:
    """Returns why it was not asked, if it was not."""
    if not gateway.has_key:
        return "there is no model key"
    ask = partial(gateway.send, meter=Meter(), model=model)
    try:
        seen.selection = await observe_selection(info.tools, seen.server_name, ask)
    except (ServerFault, ContextFull):
        return "the model API cannot take these tools"
    return None


def _in_source(project: Project, tools: set[str]) -> dict[str, Location]:
    return locate(project.checkout.path("."), tools, project.config.mcp_server.args)


def _judge(
    project: Project,
    tariff: Tariff,
    real: Observations,
    seen: Observations,
    snapshot: Observations | None,
    where: Locate,
) -> tuple[CheckReport, list[Finding]]:
    report, findings = assess_masked(real, seen, project)
    snapshot = snapshot and masked(snapshot, project)
    report.locations = where(set(report.tokens_by_tool))
    report.snapshot = server_info(snapshot).tools if snapshot else None
    report.snapshot_outputs = outputs(snapshot) if snapshot else {}
    if tariff.known:
        turns, tokens = project.config.max_iterations, int(report.metrics["tool_tokens"])
        served, bare = (assumed_trial_cost(tariff, count, turns) for count in (tokens, 0))
        report.metrics["usd_per_task"] = round(served - bare, 5)
    for found in findings:
        found.location = found.location or report.locations.get(found.tool or "")
    return report, findings
