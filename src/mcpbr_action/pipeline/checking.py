"""The checks that need no model, as a step of a run."""

import contextlib

import anyio

from mcpbr_action.checks.entry import Inspection
from mcpbr_action.checks.observations import Observations
from mcpbr_action.checks.probe import observe
from mcpbr_action.config.project import Project
from mcpbr_action.config.server import ServerConfig
from mcpbr_action.config.settings import Config
from mcpbr_action.model.gateway import Gateway
from mcpbr_action.record.run import Run
from mcpbr_action.record.server_info import ServerInfo
from mcpbr_action.server.launcher import Server
from mcpbr_action.tasks.task import Task
from mcpbr_action.util.errors import ServerFault


async def run_checks(run: Run, project: Project, server: Server, task: Task | None, gateway: Gateway) -> None:
    """Set `run.checks` and `run.findings`, and `run.server` if no handshake has."""
    config = project.config
    inspection = await anyio.to_thread.run_sync(Inspection, project, gateway)
    seen: Observations | None
    if not (task and run.server):
        seen = await observe(server, config.checks)
    elif not (seen := await _seen_without_a_task(server, config)):
        run.notes.append("The server starts only with a task, so the checks read its definitions alone.")
        seen = _definitions(run.server, config.mcp_server)
    await inspection.record(seen, run)


async def _seen_without_a_task(server: Server, config: Config) -> Observations | None:
    if _needs_a_task(config.mcp_server):
        return None
    # It has just started with a task, so it is the empty folder that it refuses, as a git server does.
    with contextlib.suppress(ServerFault):
        return await observe(server, config.checks)
    return None


def _needs_a_task(config: ServerConfig) -> bool:
    """The checks can offer a scratch `{workdir}`, but no task's image or repository."""
    beyond_a_folder = config.placeholders if config.setup_command else config.placeholders - {"workdir"}
    return config.image == "task" or bool(beyond_a_folder)


def _definitions(info: ServerInfo, config: ServerConfig) -> Observations:
    tools = [
        {"name": t.name, "description": t.description, "inputSchema": t.input_schema} for t in info.tools
    ]
    return Observations(tools=tools, instructions=info.instructions, server_name=config.name, abridged=True)
