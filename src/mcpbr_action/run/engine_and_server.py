"""Whether a run uses containers or this machine, and a first handshake with the server there."""

import contextlib
from collections.abc import AsyncIterator, Callable

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.project import Project
from mcpbr_action.record.server_info import ServerInfo
from mcpbr_action.run.request import RunRequest
from mcpbr_action.sandbox.interface import RUNNER_IMAGE, Engine
from mcpbr_action.sandbox.local import LocalEngine
from mcpbr_action.server.launcher import Server, container_server, local_server
from mcpbr_action.tasks.task import Suite, Task


def needs_containers(project: Project, suite: Suite) -> bool:
    """Decided by the config alone: a missing engine never moves a run onto the host."""
    server = project.config.mcp_server
    return (
        project.checkout.confined
        or bool(server.image or server.dockerfile or server.network)
        or any(
            task.environment and (task.shell or task.environment.image != RUNNER_IMAGE)
            for task in suite.tasks
        )
    )


@contextlib.asynccontextmanager
async def open_engine_and_server(
    request: RunRequest, suite: Suite, say: Callable[[str], None]
) -> AsyncIterator[tuple[Engine, Server]]:
    project, config = request.project, request.project.config
    checkout = Checkout(request.server_folder) if request.server_folder else project.checkout
    if not needs_containers(project, suite):
        yield LocalEngine(request.environ), local_server(config.mcp_server, checkout, project.redact)
        return

    from mcpbr_action.sandbox.engine import open_engine

    hidden = [
        *suite.answers,
        *([request.reference.path] if request.reference else []),
        *request.copies.values(),
        *checkout.files_with_credentials(request.environ),
    ]
    async with open_engine(request.environ, say, config.resources) as engine:
        await engine.machine()
        yield (
            engine,
            container_server(config.mcp_server, checkout, engine, answers=hidden, redact=project.redact),
        )


async def handshake(server: Server, engine: Engine, task: Task | None) -> ServerInfo:
    """Build the server and start it once. It gets a task's workspace only if it asks for one."""
    uses_task = server.config.image == "task" or server.config.placeholders
    workspace = task.fresh_sandbox(engine) if task and uses_task else contextlib.nullcontext((None, ""))
    async with workspace as (sandbox, _), server.start(task, sandbox) as session:
        return session.info
