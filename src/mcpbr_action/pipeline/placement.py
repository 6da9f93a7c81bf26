"""Where a run's server and sandboxes live."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from mcpbr_action.core.containers import Engine
from mcpbr_action.core.options import RunOptions
from mcpbr_action.core.project import Project
from mcpbr_action.core.protocols import Server
from mcpbr_action.core.task import Suite
from mcpbr_action.sandbox import open_engine
from mcpbr_action.server import prepare_server


@asynccontextmanager
async def placed(
    project: Project, options: RunOptions, suite: Suite, say: Callable[[str], None]
) -> AsyncIterator[tuple[Engine, Server]]:
    hidden = [
        *suite.answers,
        *([options.reference.path] if options.reference else []),
        *options.copies.values(),
        *project.checkout.files_with_credentials(options.environ),
    ]
    async with open_engine(options.environ, say) as engine:
        await engine.ping()
        server = prepare_server(
            project.config.mcp_server, project.checkout, engine, answers=hidden, redact=project.redact
        )
        yield engine, server
