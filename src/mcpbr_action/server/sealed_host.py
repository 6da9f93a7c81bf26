"""A server in a container from which nothing can leave."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from dataclasses import dataclass, replace

from mcpbr_action.config.server import ServerConfig
from mcpbr_action.sandbox.interface import Sandbox
from mcpbr_action.server.container_host import ContainerHost, ContainerSite
from mcpbr_action.server.image import SCRATCH
from mcpbr_action.server.interface import SAMPLES, ServedTask
from mcpbr_action.upstream.seal import VARIABLES, Seal


@dataclass(frozen=True)
class SealedHost:
    """A `Host`, for the checks alone. It starts what the `unsealed` one has built and downloaded."""

    unsealed: ContainerHost
    seal: Seal
    config: ServerConfig
    credentials: Sequence[str]
    shares_ports: bool = False

    async def build(self) -> None:
        await self.unsealed.build()

    async def will_download(self) -> bool:
        return False

    def first_start(self, task: ServedTask | None) -> AbstractAsyncContextManager[None]:
        return nullcontext()

    @asynccontextmanager
    async def site(
        self, task: ServedTask | None, sandbox: Sandbox | None, *, probed: bool
    ) -> AsyncIterator[ContainerSite]:
        image = await self.unsealed.images.get(None)
        async with self.seal.network({80, 443}, self.credentials) as network:
            environment = replace(image.environment, network=network.name, toolbox=True)
            async with self.unsealed.engine.sandbox(environment) as container:
                samples = {f"{SCRATCH}/{name}": data for name, data in SAMPLES.items()}
                await container.write(samples | self.seal.files)
                yield ContainerSite(self.unsealed, image, container, False, network.stand_in, VARIABLES)
