"""A server in a container of its own, made from its built image."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from mcpbr_action.config.server import ServerConfig
from mcpbr_action.sandbox.interface import CommandResult, Engine, Environment, Process, Sandbox
from mcpbr_action.server import downloads
from mcpbr_action.server.image import SCRATCH, ServerImage, ServerImages
from mcpbr_action.server.interface import SAMPLES, ServedTask, Surroundings
from mcpbr_action.server.surroundings import ContainerSurroundings
from mcpbr_action.util.concurrency import plain_task_group
from mcpbr_action.util.errors import ServerFault
from mcpbr_action.util.secrets import Redactor

if TYPE_CHECKING:
    from mcpbr_action.upstream.services.group import ServiceGroup
    from mcpbr_action.upstream.services.supply import Services
    from mcpbr_action.upstream.stand_in import RelayedStandIn


@dataclass(frozen=True)
class ContainerHost:
    """A `Host`."""

    config: ServerConfig
    engine: Engine
    images: ServerImages
    redact: Redactor
    services: "Services | None" = None

    @property
    def shares_ports(self) -> bool:
        # On the host's network all servers have the one port, so a trial could reach another's.
        return self.config.url is not None and self.config.network == "host"

    async def build(self) -> None:
        await self.built(None)

    async def built(self, task: ServedTask | None) -> ServerImage:
        """Its services are set up meanwhile."""
        if self.services:
            async with plain_task_group() as tasks:
                tasks.start_soon(self.services.prepare)
                await self.images.get(task)
        return await self.images.get(task)

    async def will_download(self) -> bool:
        return _downloads(self.config, await self.images.get(None))

    @asynccontextmanager
    async def first_start(self, task: ServedTask | None) -> AsyncIterator[None]:
        """The others wait for the first, and are spared its downloads and its search for a handshake."""
        image = await self.built(task)
        async with image.first_start:
            if not image.started:
                yield
                image.started = True
                return
        yield

    @asynccontextmanager
    async def site(
        self, task: ServedTask | None, sandbox: Sandbox | None, *, probed: bool
    ) -> AsyncIterator["ContainerSite"]:
        image = await self.built(task)
        downloading = _downloads(self.config, image)
        environment = replace(image.environment, toolbox=probed or downloading or bool(self.config.url))
        workspace = sandbox.workspace if sandbox else None
        async with self.services_for(task, sandbox, sealed=False, probed=probed) as services:
            environment = replace(environment, network=services.holder.network) if services else environment
            async with self.engine.sandbox(environment, join=workspace) as container:
                if probed:
                    await container.write({f"{SCRATCH}/{name}": data for name, data in SAMPLES.items()})
                yield ContainerSite(self, image, container, downloading)

    @asynccontextmanager
    async def services_for(
        self, task: ServedTask | None, sandbox: Sandbox | None, *, sealed: bool, probed: bool
    ) -> AsyncIterator["ServiceGroup | None"]:
        """A trial in which one of them exits is an error, whatever the server made of that."""
        if self.services is None:
            yield None
            return
        again = bool(task and task.sets_up_services_again)
        async with self.services.for_a_start(sandbox, sealed=sealed, set_up_again=again) as services:
            try:
                yield services
            except ServerFault:
                await services.require_running()
                raise
            if not probed:
                await services.require_running()


@dataclass
class ContainerSite:
    """A `LaunchSite`."""

    host: ContainerHost
    image: ServerImage
    container: Sandbox
    downloading: bool
    stand_in: "RelayedStandIn | None" = None
    imposed: Mapping[str, str] = field(default_factory=dict)
    """Variables that take the place of the server's own."""
    scratch: str = SCRATCH
    _argv: Sequence[str] = ()
    _env: Mapping[str, str] = field(default_factory=dict)

    async def run(self, script: str, *, timeout: float, env: Mapping[str, str]) -> CommandResult:
        return await self.container.run(script, timeout=timeout, env=self._variables(env))

    def spawn(self, argv: Sequence[str], env: Mapping[str, str]) -> AbstractAsyncContextManager[Process]:
        self._argv = downloads.from_cache(argv) if self._is_cached else argv
        self._env = self._variables(env)
        return self.container.spawn(self._argv, env=self._env)

    def surroundings(self) -> Surroundings:
        return ContainerSurroundings(self.container, self._argv[1:])

    async def keep_downloads(self) -> None:
        if self.downloading:
            self.image.environment = await self.with_downloads()

    async def with_downloads(self) -> Environment:
        async with self.host.engine.sandbox(replace(self.image.environment, toolbox=True)) as clean:
            await downloads.copy_caches(self.container, clean, self._env, self.host.redact)
            return replace(self.image.environment, image=await clean.snapshot())

    @property
    def _is_cached(self) -> bool:
        return downloads.may_download(self.host.config.argv) and not self.downloading

    def _variables(self, env: Mapping[str, str]) -> Mapping[str, str]:
        return {**(downloads.CACHED_ENV if self._is_cached else {}), **env, **self.imposed}


def _downloads(config: ServerConfig, image: ServerImage) -> bool:
    return downloads.downloads_itself(config) and not image.started
