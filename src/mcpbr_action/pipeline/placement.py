"""Where a run's server and sandboxes live."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from mcpbr_action.config.project import Project
from mcpbr_action.core.options import RunOptions
from mcpbr_action.sandbox.interface import RUNNER_IMAGE, Engine
from mcpbr_action.sandbox.local import LocalEngine
from mcpbr_action.server.launcher import Server, container_server, local_server
from mcpbr_action.tasks.task import Suite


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


@asynccontextmanager
async def placed(
    project: Project, options: RunOptions, suite: Suite, say: Callable[[str], None]
) -> AsyncIterator[tuple[Engine, Server]]:
    if not needs_containers(project, suite):
        server = local_server(project.config.mcp_server, project.checkout, project.redact)
        yield LocalEngine(options.environ), server
        return
    from mcpbr_action.sandbox.engine import open_engine

    hidden = [
        *suite.answers,
        *([options.reference.path] if options.reference else []),
        *options.copies.values(),
        *project.checkout.files_with_credentials(options.environ),
    ]
    async with open_engine(options.environ, say, project.config.resources) as engine:
        await engine.machine()
        server = container_server(
            project.config.mcp_server, project.checkout, engine, answers=hidden, redact=project.redact
        )
        yield engine, server
