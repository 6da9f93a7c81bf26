"""The one way in which a server is started, whatever its host, for a trial or for the checks.

`mcp` is imported only where it is needed, because that takes longer than checking a small server.
"""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import anyio

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.server import ServerConfig
from mcpbr_action.sandbox.interface import Engine, Environment, Process, Sandbox
from mcpbr_action.server.commands import placeholders, set_up, variables
from mcpbr_action.server.container_host import ContainerHost, ContainerSite
from mcpbr_action.server.image import ServerImages
from mcpbr_action.server.interface import (
    BareServer,
    Endpoint,
    Host,
    LaunchSite,
    Link,
    ServedTask,
    ServerSession,
    Wire,
)
from mcpbr_action.server.local_host import LocalHost
from mcpbr_action.server.process import StdioWire
from mcpbr_action.server.scratch_paths import RenamingSession
from mcpbr_action.util.errors import ServerFault, SignInNeeded
from mcpbr_action.util.json_data import Json
from mcpbr_action.util.secrets import Redactor
from mcpbr_action.util.text import fill

if TYPE_CHECKING:
    from mcpbr_action.server.oauth.access import Access
    from mcpbr_action.server.session import Connector
    from mcpbr_action.upstream.services.supply import Services


class Server:
    """The server under test. Nothing is built until it is first needed, and a remote one has no `host`."""

    def __init__(
        self, config: ServerConfig, host: Host | None, redact: Redactor, tokens: Path | None = None
    ) -> None:
        """`tokens` is the folder of a person who may have signed in to it."""
        self._tokens = tokens
        self._schemas: dict[str, Json] = {}
        self.config = config
        self.redact = redact
        self._host = host
        self._port = anyio.Semaphore(1) if host and host.shares_ports else nullcontext()

    @property
    def container_host(self) -> ContainerHost | None:
        """Where it runs, if that is a container of ours, which can be sealed."""
        return self._host if isinstance(self._host, ContainerHost) else None

    @property
    def services(self) -> "Services | None":
        return self.container_host.services if self.container_host else None

    async def prepare(self) -> None:
        """Do what is done once, so that no later start is timed with it."""
        if self._host:
            await self._host.build()
            if await self._host.will_download():
                async with self.start(None, None):
                    pass

    async def with_downloads(self) -> Environment:
        """Its container, with what a start fetches. For want of a key, that start may well fail."""
        host = self.container_host
        assert host
        image = await host.built(None)
        if await host.will_download():
            from mcpbr_action.server.session import Session

            host = replace(host, services=None) if self._downloads_apart else host
            async with self._launch(host, None, None, probed=False) as (site, process):
                assert isinstance(site, ContainerSite)
                session = Session(self._link(process, site), self.config, self.redact)
                try:
                    async with session.opened("legacy"):
                        pass
                except (ServerFault, SignInNeeded):
                    if not self._downloads_apart:
                        return await site.with_downloads()
                await site.keep_downloads()
                image.started = True
        return image.environment

    @property
    def _downloads_apart(self) -> bool:
        """Services are never on the host's network, which may be the only way to a package registry."""
        return bool(self.services) and self.config.network == "host" and self.config.image != "task"

    @asynccontextmanager
    async def start(self, task: ServedTask | None, sandbox: Sandbox | None) -> AsyncIterator[ServerSession]:
        """A fresh server on `sandbox`'s workspace, with its tools listed. Raises ServerFault if it fails."""
        if self._downloads_apart:
            await self.with_downloads()
        async with (
            self.start_on(self._host, task, sandbox)
            if self._host
            else self._connector.connect(lambda: nullcontext(self._remote_link()))
        ) as session:
            yield session

    async def aclose(self) -> None:
        """Give up what its starts have shared."""
        if self.services:
            await self.services.aclose()

    @asynccontextmanager
    async def start_on(
        self, host: Host, task: ServedTask | None, sandbox: Sandbox | None
    ) -> AsyncIterator[ServerSession]:
        sites: list[LaunchSite] = []

        @asynccontextmanager
        async def link() -> AsyncIterator[Link]:
            async with self._launch(host, task, sandbox, probed=False) as (site, process):
                sites.append(site)
                yield self._link(process, site)

        async with AsyncExitStack() as stack:
            async with host.first_start(task):
                session = await stack.enter_async_context(self._connector.connect(link))
                await sites[-1].keep_downloads()
            if sandbox and sandbox.workspace and sandbox.workspace.path != sandbox.workdir:
                yield RenamingSession(session, sandbox.workdir, sandbox.workspace.path)
            else:
                yield session

    @asynccontextmanager
    async def start_bare(self) -> AsyncIterator[BareServer]:
        """A fresh server that has not been spoken to, with no client library in between."""
        async with AsyncExitStack() as stack:
            if self._host is None:
                link = self._remote_link()
                remote = await stack.enter_async_context(_http_wire(link, self._schemas))
                yield BareServer(remote, endpoint=self._endpoint(link, None))
                return
            site, process = await stack.enter_async_context(self._launch(self._host, None, None, probed=True))
            wire: Wire = StdioWire(process, site.container)
            endpoint = None
            if self.config.url:
                link = self._link(process, site)
                wire, endpoint = (
                    await stack.enter_async_context(_http_wire(link, self._schemas)),
                    self._endpoint(link, site),
                )
            if site.stand_in:
                wire = _AnnouncingWire(wire, site.stand_in.expect_requests)
            yield BareServer(wire, process, site.surroundings(), site.stand_in, endpoint)

    @asynccontextmanager
    async def _launch(
        self, host: Host, task: ServedTask | None, sandbox: Sandbox | None, *, probed: bool
    ) -> AsyncIterator[tuple[LaunchSite, Process]]:
        config = self.config
        async with self._port, host.site(task, sandbox, probed=probed) as site:
            if host.shares_ports:
                from mcpbr_action.server.ports import require_free_port

                await require_free_port(str(config.url), site.container, self.redact)
            values = placeholders(task, sandbox, site.scratch)
            env = variables(config, task, values)
            await set_up(site.run, config, values, env, self.redact)
            argv = [fill(word, values) for word in config.argv]
            async with site.spawn(argv, env) as process:
                yield site, process

    @cached_property
    def _connector(self) -> "Connector":
        from mcpbr_action.server.session import Connector

        return Connector(self.config, self.redact)

    @cached_property
    def _access(self) -> "Access":
        from mcpbr_action.server.oauth.access import Access

        return Access(self.config, self.redact, self._tokens)

    def _access_at(self, site: LaunchSite | None) -> "Access | None":
        return None if site and site.stand_in else self._access

    def _link(self, process: Process, site: LaunchSite) -> Link:
        from mcpbr_action.server.ports import link_to
        from mcpbr_action.server.stdio import StdioLink

        if self.config.url:
            return link_to(process, site.container, self.config, self._access_at(site))
        return StdioLink(process, site.container)

    def _endpoint(self, link: Link, site: LaunchSite | None) -> Endpoint:
        from mcpbr_action.server.endpoint import HttpEndpoint

        return HttpEndpoint(self.config, link, self._access_at(site))

    def _remote_link(self) -> Link:
        from mcpbr_action.server.http import HttpLink

        return HttpLink(self.config, self._access)


@dataclass(frozen=True)
class _AnnouncingWire:
    wire: Wire
    announce: Callable[[], None]

    async def send(self, message: Json) -> None:
        self.announce()
        await self.wire.send(message)

    async def receive(self) -> bytes:
        return await self.wire.receive()


def _http_wire(link: Link, schemas: dict[str, Json]) -> AbstractAsyncContextManager[Wire]:
    from mcpbr_action.server.http import http_wire

    return http_wire(link, schemas)


def container_server(
    config: ServerConfig, checkout: Checkout, engine: Engine, *, answers: Sequence[Path], redact: Redactor
) -> Server:
    """It runs in a container of its own, and never sees the paths in `answers`."""
    if config.command is None:
        return Server(config, None, redact)
    images = ServerImages(config, checkout, engine, answers, redact)
    if not config.services:
        return Server(config, ContainerHost(config, engine, images, redact), redact)
    from mcpbr_action.upstream.services.loading import load_services
    from mcpbr_action.upstream.services.supply import Services

    services = Services(
        config, engine, partial(load_services, config, engine, checkout, images.leave_out, redact)
    )
    return Server(config, ContainerHost(config, engine, images, redact, services), redact)


def local_server(config: ServerConfig, checkout: Checkout, redact: Redactor) -> Server:
    """It runs as a plain subprocess in the checkout itself, and needs no Docker."""
    return Server(config, LocalHost(config, checkout.path("."), redact) if config.command else None, redact)
