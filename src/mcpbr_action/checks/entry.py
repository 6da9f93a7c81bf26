"""The one way into the checks: observe a server or a dump, apply the rules, and find the source lines."""

import contextlib
from functools import partial
from typing import TYPE_CHECKING

import anyio

from mcpbr_action.checks.judging import Checked, Dump, Evidence, Inputs
from mcpbr_action.checks.masking import as_observed, masked, masked_server
from mcpbr_action.checks.package.occasions import without_the_package
from mcpbr_action.checks.probed import Probed
from mcpbr_action.checks.source_lines import locate
from mcpbr_action.checks.tool_selection import ask_the_panel
from mcpbr_action.checks.working_tools import note_working_and_broken
from mcpbr_action.config.project import Project
from mcpbr_action.config.server import ServerConfig
from mcpbr_action.model.gateway import Gateway
from mcpbr_action.record.base import Location
from mcpbr_action.record.check_report import CheckReport, GoodCalls
from mcpbr_action.record.run import Run
from mcpbr_action.record.server_info import ServerInfo
from mcpbr_action.util.errors import ServerFault

if TYPE_CHECKING:
    from mcpbr_action.server.launcher import Server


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
    panel, failure = project.config.checks.panel, None
    # First, so that a mistake in one of the config's files is told before any server starts.
    inputs = await anyio.to_thread.run_sync(Inputs, project)
    probed = (
        Probed(subject.seen)
        if isinstance(subject, Dump)
        else await _probe(subject, project, with_a_task, reference)
    )
    evidence = await anyio.to_thread.run_sync(Evidence, project, inputs, probed)
    try:
        if panel:
            evidence.notes += await ask_the_panel(gateway, panel, evidence.seen, evidence.server.tools)
    except Exception as error:
        failure = error

    where = subject.locate if isinstance(subject, Dump) else partial(_in_source, project)
    checked = await anyio.to_thread.run_sync(evidence.judged, gateway.tariff, where)
    checked.model_failure = failure
    if with_a_task:
        checked.server = masked_server(with_a_task, project)
    return checked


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


def _in_source(project: Project, tools: set[str]) -> dict[str, Location]:
    return locate(project.checkout.path("."), tools, project.config.mcp_server.args)
