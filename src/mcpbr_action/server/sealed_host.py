"""A server in a container from which nothing can leave."""

import re
import shlex
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from dataclasses import dataclass, replace
from posixpath import normpath

from mcpbr_action.config.server import ServerConfig
from mcpbr_action.config.without_secrets import WithoutSecrets
from mcpbr_action.sandbox.interface import Environment, Sandbox
from mcpbr_action.server.container_host import ContainerHost, ContainerSite
from mcpbr_action.server.image import SCRATCH
from mcpbr_action.server.interface import SAMPLES, ServedTask
from mcpbr_action.upstream.seal import VARIABLES, Seal, SealedNetwork
from mcpbr_action.upstream.services.group import ServiceGroup
from mcpbr_action.upstream.stand_in import RelayedStandIn
from mcpbr_action.util.errors import InfraError

_SETUP_SECONDS = 120
_WEB_ADDRESS = re.compile(r"(?:https?://(?:[^/@\s]*@)?|^)([A-Za-z\d.-]+):(\d{2,5})(?![\w@])")
_ITS_OWN = re.compile(r"redirect|callback|listen|bind", re.IGNORECASE)
_LOOPBACK = ("localhost", "127.0.0.1", "0.0.0.0")


@dataclass(frozen=True)
class SealedHost:
    """A `Host`."""

    unsealed: ContainerHost
    environment: Environment
    """With the server's build and downloads."""
    seal: Seal
    server: WithoutSecrets
    shares_ports: bool = False
    answer: Callable[[RelayedStandIn], None] = lambda stand_in: None
    """Told of each start's stand-in, before anything runs that could send it a request."""

    async def build(self) -> None:
        pass

    async def will_download(self) -> bool:
        return False

    def first_start(self, task: ServedTask | None) -> AbstractAsyncContextManager[None]:
        return nullcontext()

    @asynccontextmanager
    async def site(
        self, task: ServedTask | None, sandbox: Sandbox | None, *, probed: bool
    ) -> AsyncIterator[ContainerSite]:
        image = await self.unsealed.built(task)
        async with (
            self.unsealed.services_for(task, sandbox, sealed=True, probed=probed) as services,
            self._network(services) as sealed,
        ):
            self.answer(sealed.stand_in)
            environment = replace(self.environment, network=sealed.name, toolbox=True)
            workspace = sandbox.workspace if sandbox else None
            async with self.unsealed.engine.sandbox(environment, join=workspace) as container:
                await self._furnish(container, SAMPLES if probed else {})
                yield ContainerSite(self.unsealed, image, container, False, sealed.stand_in, VARIABLES)

    def _network(self, services: ServiceGroup | None) -> AbstractAsyncContextManager[SealedNetwork]:
        config, credentials = self.server.config, self.server.credentials
        if services:
            return self.seal.network_of(services, upstream_ports(config), credentials)
        # The port of an HTTP server can stay taken for a minute after its end.
        return self.seal.network(upstream_ports(config), credentials, reuse=not config.url)

    async def _furnish(self, container: Sandbox, samples: dict[str, bytes]) -> None:
        """By a script, which is ten times quicker than copying files in."""
        steps = [_writing(f"{SCRATCH}/{name}", data) for name, data in samples.items()]
        script = "\n".join(["set -e", *steps, self.seal.trusting_script])
        result = await container.run(script, timeout=_SETUP_SECONDS, brief=True)
        if result.exit_code:
            raise InfraError("Could not set up the server's container in the seal.", result.output)
        if self.server.files:
            await container.write(
                {normpath(f"{container.workdir}/{name}"): data for name, data in self.server.files.items()}
            )


def upstream_ports(config: ServerConfig) -> set[int]:
    """The usual two, and those of the addresses that the server is given."""
    ports = {80, 443}
    for name, text in (*config.env.items(), *zip(["", *config.args], config.args, strict=False)):
        addresses = _WEB_ADDRESS.findall(text)
        if name.endswith("_PORT") and text.isdecimal() and (host := config.env.get(f"{name[:-4]}HOST")):
            addresses.append((host, text))
        for host, port in addresses:
            # A `setup_command` may start a service there.
            taken = config.is_a_service(host) or (host in _LOOPBACK and config.setup_command)
            if not (taken or _ITS_OWN.search(f"{name} {text}")):
                ports.add(int(port))
    return {port for port in ports if 0 < port < 2**16 and port != config.port}


def _writing(path: str, data: bytes) -> str:
    return f"printf %s {shlex.quote(data.decode())} >{shlex.quote(path)}"
