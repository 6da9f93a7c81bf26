"""Services that belong to a task. Its own container reaches them, in both arms, and the server does not."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace

from mcpbr_action.config.services import ServiceConfig
from mcpbr_action.sandbox.interface import Build, Engine, Environment, Sandbox
from mcpbr_action.upstream.services.group import started_together
from mcpbr_action.upstream.services.loading import require_ports_of_their_own
from mcpbr_action.upstream.services.service import Service

_LEAST_SECONDS = 120


@dataclass(frozen=True)
class TaskService:
    name: str
    config: ServiceConfig
    image: str | Build
    after: tuple[str, ...]

    async def loaded(self, engine: Engine) -> Service:
        image = await engine.image(self.image)
        defaults = await engine.defaults_of(image)
        return Service(
            self.name, self.config, image, defaults, _LEAST_SECONDS, "healthcheck", after=self.after
        )


@asynccontextmanager
async def sandbox_beside(
    wanted: Sequence[TaskService], engine: Engine, environment: Environment
) -> AsyncIterator[Sandbox]:
    """They start afresh each time. One that then exits may be the agent's doing, so that is no error."""
    services = [await each.loaded(engine) for each in wanted]
    require_ports_of_their_own(services)
    async with started_together(engine, services, environment.network) as group:
        beside = replace(environment, network=group.holder.network)
        async with engine.sandbox(beside, share_workdir=True) as sandbox:
            yield sandbox
