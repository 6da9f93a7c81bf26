"""The places where a server can be: each knows how to yield a Link, and leaves the rest to a Connector."""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, nullcontext
from dataclasses import replace

import anyio

from mcpbr_action.config.server import ServerConfig
from mcpbr_action.core.probing import SAMPLES, Instance
from mcpbr_action.sandbox.interface import Engine, Sandbox
from mcpbr_action.server import downloads
from mcpbr_action.server.commands import set_up, variables
from mcpbr_action.server.http import HttpLink
from mcpbr_action.server.http_wire import http_wire
from mcpbr_action.server.image import SCRATCH, ServerImage, ServerImages, placeholders
from mcpbr_action.server.link import Link
from mcpbr_action.server.session import Connector, Session
from mcpbr_action.server.stdio import StdioLink
from mcpbr_action.server.stdio_wire import StdioWire
from mcpbr_action.server.surroundings import ContainerSurroundings
from mcpbr_action.server.tunnel import TunnelLink, listening_address, port_of
from mcpbr_action.tasks.task import Task
from mcpbr_action.util.errors import InfraError
from mcpbr_action.util.secrets import Redactor
from mcpbr_action.util.text import fill


class RemoteServer:
    def __init__(self, config: ServerConfig, redact: Redactor) -> None:
        self.config = config
        self.redact = redact
        self._connector = Connector(config, redact)

    def start(self, task: Task | None, sandbox: Sandbox | None) -> AbstractAsyncContextManager[Session]:
        return self._connector.connect(lambda: nullcontext(HttpLink(self.config)))

    async def prepare(self) -> None:
        """It is running already."""

    @asynccontextmanager
    async def launch(self) -> AsyncIterator[Instance]:
        async with http_wire(HttpLink(self.config)) as wire:
            yield Instance(wire)


class ContainerServer:
    def __init__(self, config: ServerConfig, engine: Engine, images: ServerImages, redact: Redactor) -> None:
        self.config = config
        self._engine = engine
        self._images = images
        self.redact = redact
        self._connector = Connector(config, redact)
        self._argv = [str(config.command), *config.args]
        self._downloads = downloads.may_download(self._argv)
        # On the host's network all servers have the one port, so a trial could reach another's.
        self._host_port = anyio.Semaphore(1) if config.url and config.network == "host" else None

    @asynccontextmanager
    async def start(self, task: Task | None, sandbox: Sandbox | None) -> AsyncIterator[Session]:
        image = await self._images.get(task)
        async with self._host_port or nullcontext(), AsyncExitStack() as stack:
            session = None
            # The others wait for the first, and are spared its downloads and its probing.
            async with image.first_start:
                if not image.started:
                    session = await stack.enter_async_context(self._session(image, task, sandbox))
            yield session or await stack.enter_async_context(self._session(image, task, sandbox))

    @asynccontextmanager
    async def _session(
        self, image: ServerImage, task: Task | None, sandbox: Sandbox | None
    ) -> AsyncIterator[Session]:
        copies_caches = self._downloads and not self._is_cached(image)
        environment = replace(image.environment, toolbox=copies_caches or self.config.url is not None)
        values = placeholders(task, sandbox)
        argv, env = self._command(image, values)
        container: Sandbox | None = None

        @asynccontextmanager
        async def launch() -> AsyncIterator[Link]:
            nonlocal container
            async with self._engine.sandbox(
                environment, join=sandbox.workspace if sandbox else None
            ) as container:
                await self._require_free_port(container)
                await set_up(container.run, self.config, values, env, self.redact)
                async with container.spawn(argv, env=env) as process:
                    yield (
                        TunnelLink(process, container, self.config)
                        if self.config.url
                        else StdioLink(process, container)
                    )

        async with self._connector.connect(launch) as session:
            if copies_caches:
                assert container is not None
                async with self._engine.sandbox(environment) as clean:
                    await downloads.copy_caches(container, clean, env, self.redact)
                    image.environment = replace(image.environment, image=await clean.snapshot())
            image.started = True
            yield session

    async def prepare(self) -> None:
        image = await self._images.get(None)
        if self._downloads and not self._is_cached(image):
            async with self.start(None, None):
                pass

    @asynccontextmanager
    async def launch(self) -> AsyncIterator[Instance]:
        image = await self._images.get(None)
        values = placeholders(None, None)
        argv, env = self._command(image, values)
        async with (
            self._host_port or nullcontext(),
            self._engine.sandbox(replace(image.environment, toolbox=True)) as container,
        ):
            await container.write({f"{SCRATCH}/{name}": data for name, data in SAMPLES.items()})
            await self._require_free_port(container)
            await set_up(container.run, self.config, values, env, self.redact)
            async with container.spawn(argv, env=env) as process:
                around = ContainerSurroundings(container, argv[1:])
                if self.config.url is None:
                    yield Instance(StdioWire(process, container), process, around)
                    return
                async with http_wire(TunnelLink(process, container, self.config)) as wire:
                    yield Instance(wire, process, around)

    def _is_cached(self, image: ServerImage) -> bool:
        return image.started or self.config.network == "none"

    def _command(self, image: ServerImage, values: dict[str, str]) -> tuple[list[str], dict[str, str]]:
        argv, env = self._argv, variables(self.config, values)
        if self._downloads and self._is_cached(image):
            argv, env = downloads.from_cache(argv), downloads.CACHED_ENV | env
        return [fill(word, values) for word in argv], env

    async def _require_free_port(self, container: Sandbox) -> None:
        url = str(self.config.url)
        if self._host_port and await listening_address(container, url):
            raise InfraError(
                f"Something else listens on the host's port {port_of(url)}; "
                "choose another port, or leave out `network: host`."
            )
