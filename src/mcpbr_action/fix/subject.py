"""The project that is being fixed: its scenarios, and its server, built and ready to start."""

import contextlib
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass, replace

import anyio

from mcpbr_action.checks.masking import masked_server
from mcpbr_action.record.server_info import ServerInfo
from mcpbr_action.run.engine_and_server import handshake, open_engine_and_server, server_of
from mcpbr_action.run.metadata import new_run
from mcpbr_action.run.request import RunRequest
from mcpbr_action.sandbox.interface import Engine
from mcpbr_action.server.launcher import Server
from mcpbr_action.tasks.scenarios.verifier import ScenarioVerifier
from mcpbr_action.tasks.suite import load_suite
from mcpbr_action.tasks.task import Suite, Task


@dataclass(frozen=True)
class Subject:
    request: RunRequest
    suite: Suite
    engine: Engine
    server: Server
    listed: ServerInfo

    @property
    def scenarios(self) -> list[Task]:
        """A pack's calls have no agent to read a description."""
        return [
            task
            for task in self.suite.tasks
            if isinstance(task.verifier, ScenarioVerifier) and not task.series
        ]

    def notes(self) -> Sequence[str]:
        """Those that need no results, as on a teardown that failed."""
        return self.suite.notes(new_run(self.request, "", None))

    async def listed_after_a_build(self) -> ServerInfo:
        """From the files as they are now. As for a base, nothing that was built before is trusted."""
        async with contextlib.aclosing(server_of(self.request, self.suite, self.engine, "base")) as server:
            return await _listed(self.request, self.suite, self.engine, server)


@contextlib.asynccontextmanager
async def open_subject(request: RunRequest, say: Callable[[str], None]) -> AsyncIterator[Subject]:
    # A sample of a benchmark says little about one description, and costs far more.
    scenarios_alone = request.project.with_settings(
        benchmark="none", dataset=None, task_ids=None, exclude_task_ids=[], filter_category=[]
    )
    whole = await anyio.to_thread.run_sync(load_suite, scenarios_alone)
    tasks = [task for task in whole.tasks if task.id not in request.project.config.exclude_task_ids]
    suite = replace(whole, tasks=tasks)
    async with open_engine_and_server(request, suite, say) as (engine, server):
        say("Building and starting the server.")
        yield Subject(request, suite, engine, server, await _listed(request, suite, engine, server))


async def _listed(request: RunRequest, suite: Suite, engine: Engine, server: Server) -> ServerInfo:
    # As in a run: a scenario's variables may bring tools or take them away.
    first = replace(suite.tasks[0], env={}) if suite.tasks else None
    return masked_server(await handshake(server, engine, first), request.project)
