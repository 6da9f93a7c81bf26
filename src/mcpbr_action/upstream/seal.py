"""Networks that have only a loopback, on which the stand-in answers for every name.

Each belongs to a container that runs the relay. A server's container shares it, so any image will do.
"""

import shlex
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, aclosing, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import anyio

from mcpbr_action.sandbox.interface import BUSYBOX, Engine, Environment
from mcpbr_action.upstream import relay
from mcpbr_action.upstream.authority import TRUST_VARIABLES, Authority
from mcpbr_action.upstream.services.group import ServiceGroup
from mcpbr_action.upstream.stand_in import RelayedStandIn, RelayStreams
from mcpbr_action.util.concurrency import plain_task_group
from mcpbr_action.util.errors import InfraError

CA_FILE = "/dev/shm/mcpbr-ca.pem"
"""Any user of any image can write there."""
VARIABLES = {
    **dict.fromkeys(TRUST_VARIABLES, CA_FILE),
    **{name: "" for proxy in ("http_proxy", "https_proxy", "all_proxy") for name in (proxy, proxy.upper())},
    # Otherwise they ask the stand-in about packages that they already have.
    "npm_config_offline": "true",
    "UV_OFFLINE": "1",
    "AWS_EC2_METADATA_DISABLED": "true",
    # A set that is written into a request would have another order at each start.
    "PYTHONHASHSEED": "0",
}
"""For everything that runs in the seal."""

# For programs that name a bundle themselves, and so ignore the variables.
_BUNDLES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "~/.cache/uv/archive-v0/*/certifi/cacert.pem",
    *(
        f"{environment}/lib/python3*/*-packages/certifi/cacert.pem"
        for environment in (
            "/usr/local",
            "/usr",
            ".venv",
            "/app/.venv",
            "/opt/venv",
            "/mcpbr-package/venv",
            "~/.cache/uv/archive-v0/*",
        )
    ),
)
_RELAY_SECONDS = 120
_RELAY_SCRIPT = Path(relay.__file__).read_text()


@dataclass(frozen=True)
class SealedNetwork:
    name: str
    """For an `Environment`."""
    stand_in: RelayedStandIn


@dataclass(frozen=True)
class _Relay:
    network: str
    streams: RelayStreams
    container: AsyncExitStack


class Seal:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._authority = Authority()
        self._idle: dict[frozenset[int], list[_Relay]] = {}

    @property
    def trusting_script(self) -> str:
        """Makes a container trust the CA."""
        return f"""printf %s {shlex.quote(self._authority.certificate.decode())} >{CA_FILE}
            for bundle in {" ".join(_BUNDLES)}; do
                if [ -f "$bundle" ] && [ -w "$bundle" ]; then {BUSYBOX} cat {CA_FILE} >"$bundle"; fi
            done"""

    async def prepare(self, ports: Collection[int]) -> None:
        """Start one network ahead of its use."""
        held = await self._start_relay(ports)
        self._idle.setdefault(frozenset(ports), []).append(held)

    @asynccontextmanager
    async def network(
        self, ports: Collection[int], credentials: Sequence[str], *, reuse: bool
    ) -> AsyncIterator[SealedNetwork]:
        """For one server at a time. To `reuse` it for the next spares a container's start."""
        idle = self._idle.setdefault(frozenset(ports), [])
        held = idle.pop() if idle else await self._start_relay(ports)
        try:
            async with self._answering(held.network, held.streams, credentials) as network:
                yield network
        except BaseException:
            reuse = False
            raise
        finally:
            if reuse:
                idle.append(held)
            else:
                await held.container.aclose()

    @asynccontextmanager
    async def network_of(
        self, services: ServiceGroup, ports: Collection[int], credentials: Sequence[str]
    ) -> AsyncIterator[SealedNetwork]:
        """The stand-in answers on the ports that the services leave free."""
        assert services.is_sealed
        if services.relay is None:
            spawning = services.holder.spawn(_relay_command(set(ports) - services.ports))
            services.relay = RelayStreams(await services.lifetime.enter_async_context(spawning))
        async with self._answering(services.holder.network, services.relay, credentials) as network:
            yield network

    async def aclose(self) -> None:
        for idle in self._idle.values():
            while idle:
                await idle.pop().container.aclose()

    @asynccontextmanager
    async def _answering(
        self, network: str, streams: RelayStreams, credentials: Sequence[str]
    ) -> AsyncIterator[SealedNetwork]:
        with anyio.move_on_after(_RELAY_SECONDS) as waiting:
            await streams.reset()
        if waiting.cancelled_caught:
            raise InfraError(f"The seal's relay did not answer within {_RELAY_SECONDS} s.")
        stand_in = RelayedStandIn(self._authority.context, credentials)
        async with plain_task_group() as tasks:
            tasks.start_soon(stand_in.serve, streams)
            yield SealedNetwork(network, stand_in)
            tasks.cancel_scope.cancel()

    async def _start_relay(self, ports: Collection[int]) -> _Relay:
        environment = Environment(self._engine.runner_image, user="0", network="none", wait_for_removal=False)
        async with AsyncExitStack() as stack:
            container = await stack.enter_async_context(self._engine.sandbox(environment))
            process = await stack.enter_async_context(container.spawn(_relay_command(ports)))
            return _Relay(container.network, RelayStreams(process), stack.pop_all())


def _relay_command(ports: Collection[int]) -> list[str]:
    return ["python3", "-I", "-S", "-c", _RELAY_SCRIPT, *map(str, ports)]


def open_seal(engine: Engine) -> AbstractAsyncContextManager[Seal]:
    return aclosing(Seal(engine))
