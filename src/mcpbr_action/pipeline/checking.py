"""The checks that need no model, as a step of a run."""

from mcpbr_action.core.containers import Engine
from mcpbr_action.core.project import Project
from mcpbr_action.core.protocols import Server
from mcpbr_action.core.record import Run
from mcpbr_action.core.task import Task
from mcpbr_action.llm.gateway import Gateway


async def run_checks(
    run: Run,
    reference: Run | None,
    project: Project,
    server: Server,
    engine: Engine,
    task: Task | None,
    gateway: Gateway,
) -> None:
    """Set `run.checks` and `run.findings`. The server has completed a handshake by now."""
