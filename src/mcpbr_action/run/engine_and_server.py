"""Whether a run uses containers or this machine, and a first handshake with the server there."""

import contextlib
from collections.abc import AsyncIterator, Callable
from dataclasses import replace
from pathlib import Path

from mcpbr_action.checks.entry import run_checks
from mcpbr_action.checks.masking import masked_server
from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.project import Project
from mcpbr_action.config.server import LIVE
from mcpbr_action.config.settings import ChecksConfig
from mcpbr_action.config.toolchain import with_its_build
from mcpbr_action.config.toolchain.files import State
from mcpbr_action.model.gateway import Gateway
from mcpbr_action.record.run import Run
from mcpbr_action.record.server_info import ServerInfo
from mcpbr_action.run.base.tree import server_in
from mcpbr_action.run.request import RunRequest
from mcpbr_action.sandbox.interface import RUNNER_IMAGE, Engine
from mcpbr_action.sandbox.local import LocalEngine
from mcpbr_action.server.image import PROJECT
from mcpbr_action.server.launcher import Server, container_server, local_server
from mcpbr_action.server.oauth.token_folder import token_folder
from mcpbr_action.tasks.task import Suite, Task


def needs_containers(project: Project, suite: Suite) -> bool:
    """Decided by the config alone: a missing engine never moves a run onto the host."""
    server = project.config.mcp_server
    return (
        project.checkout.confined
        or bool(server.image or server.dockerfile or server.network or server.services)
        or server.is_sealed_in_trials
        or bool(server.command and project.config.checks.sealed)
        or any(
            task.environment and (task.shell or task.environment.image != RUNNER_IMAGE)
            for task in suite.tasks
        )
    )


@contextlib.asynccontextmanager
async def open_engine_and_server(
    request: RunRequest, suite: Suite, say: Callable[[str], None]
) -> AsyncIterator[tuple[Engine, Server]]:
    if not needs_containers(request.project, suite):
        local = LocalEngine(request.environ)
        yield local, server_of(request, suite, local)
        return

    from mcpbr_action.sandbox.engine import open_engine

    async with open_engine(request.environ, say, request.project.config.resources) as engine:
        await engine.machine()
        async with contextlib.aclosing(server_of(request, suite, engine)) as server:
            yield engine, server


def server_of(request: RunRequest, suite: Suite, engine: Engine, state: State = "as it is") -> Server:
    project, config = request.project, request.project.config.mcp_server
    if config.command is None:
        return Server(config, None, project.redact, token_folder(project, request.environ))
    checkout = Checkout(request.server_folder) if request.server_folder else project.checkout
    if isinstance(engine, LocalEngine):
        return local_server(
            with_its_build(config, checkout, state, in_container=False), checkout, project.redact
        )
    hidden = [
        *suite.answers,
        *([request.reference.path] if request.reference else []),
        *request.copies.values(),
        *checkout.files_with_credentials(request.environ),
    ]
    unsealed = project.with_settings(
        checks=ChecksConfig(), mcp_server=config.model_copy(update={"upstream": LIVE})
    )
    if not needs_containers(unsealed, suite):
        # It was written for this machine, and is in a container only to be sealed.
        config = server_in(Path(PROJECT), config, checkout)
    config = with_its_build(config, checkout, state, in_container=True)
    server = container_server(config, checkout, engine, answers=hidden, redact=project.redact)
    if not (config.is_sealed_in_trials and suite.tasks):
        return server
    from mcpbr_action.run.sealed.server import SealedInTrials

    return SealedInTrials(server, project, request.recorder)


async def start_and_check(
    run: Run,
    reference: Run | None,
    project: Project,
    gateway: Gateway,
    engine: Engine,
    server: Server,
    task: Task | None,
    *,
    checking: bool,
) -> None:
    """Enter the server's tools in `run`, and what the checks find."""
    if task or not checking:
        # A scenario's variables may bring tools or take them away.
        run.server = await handshake(server, engine, task and replace(task, env={}))
    if checking:
        checked = await run_checks(project, gateway, server, with_a_task=run.server, reference=reference)
        checked.enter_in(run)
    elif run.server:
        run.server = masked_server(run.server, project)


async def handshake(server: Server, engine: Engine, task: Task | None) -> ServerInfo:
    """Build the server and start it once. It gets a task's workspace only if it asks for one."""
    uses_task = server.config.image == "task" or server.config.placeholders or (task and task.env)
    workspace = (
        task.fresh_sandbox(engine, server.services)
        if task and uses_task
        else contextlib.nullcontext((None, ""))
    )
    async with workspace as (sandbox, _), server.start(task, sandbox) as session:
        return session.info
