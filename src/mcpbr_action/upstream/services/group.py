"""All of a server's or a task's services, started together on one network."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace

import anyio

from mcpbr_action.sandbox.interface import Engine, Sandbox
from mcpbr_action.upstream.services import saving
from mcpbr_action.upstream.services.network import open_ports, shared_network
from mcpbr_action.upstream.services.service import Service, StartedService
from mcpbr_action.upstream.stand_in import RelayStreams
from mcpbr_action.util.concurrency import plain_task_group


@dataclass
class ServiceGroup:
    holder: Sandbox
    """The container whose network they share."""
    is_sealed: bool
    members: list[StartedService]
    ports: set[int]
    """Those that they listen on."""
    lifetime: AsyncExitStack
    relay: RelayStreams | None = None
    """The seal's, once a server has needed it."""

    async def require_running(self) -> None:
        for member in self.members:
            await member.require_running("during the trial")

    async def saved(self) -> list[Service]:
        """Stops them. They are saved all or none, since one may hold data about another."""
        images: dict[str, str | None] = {}

        async def save(member: StartedService) -> None:
            images[member.service.name] = await saving.save(member.container, member.service.defaults)

        async with plain_task_group() as tasks:
            for member in self.members:
                tasks.start_soon(save, member)
        services = [member.service for member in self.members]
        if not all(images.values()):
            return services
        return [replace(service, image=str(images[service.name]), is_saved=True) for service in services]


@asynccontextmanager
async def started_together(
    engine: Engine, services: Sequence[Service], outside: str | None
) -> AsyncIterator[ServiceGroup]:
    """`outside` is the engine's network that they are on. Raises NotReady."""
    ports = (pair for service in services for pair in service.config.tcp_ports.items())
    forwarded = {used: own for used, own in ports if used != own}
    members: list[StartedService] = []
    ready = {service.name: anyio.Event() for service in services}
    async with AsyncExitStack() as stack:
        network = shared_network(engine, outside, (service.name for service in services), forwarded)
        holder = await stack.enter_async_context(network)

        async def start(service: Service) -> None:
            for name in service.after:
                await ready[name].wait()
            members.append(await stack.enter_async_context(service.started(engine, holder)))
            ready[service.name].set()

        async with plain_task_group() as tasks:
            for service in services:
                tasks.start_soon(start, service)
        # One that found its port taken looked ready for a moment.
        for member in members:
            await member.require_running("before it was ready")
        yield ServiceGroup(holder, outside == "none", members, await open_ports(holder), stack)
