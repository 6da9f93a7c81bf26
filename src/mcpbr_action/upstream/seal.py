"""Networks that have only a loopback, on which the stand-in answers for every name.

Each belongs to a container that runs the relay. A server's container shares it, so any image will do.
"""

from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import anyio

from mcpbr_action.sandbox.interface import Engine, Environment
from mcpbr_action.upstream import relay
from mcpbr_action.upstream.authority import TRUST_VARIABLES, Authority
from mcpbr_action.upstream.stand_in import RelayedStandIn, RelayStreams
from mcpbr_action.util.concurrency import plain_task_group
from mcpbr_action.util.errors import InfraError

CA_FILE = "/mcpbr-seal/ca.pem"
VARIABLES = {
    **dict.fromkeys(TRUST_VARIABLES, CA_FILE),
    **{name: "" for proxy in ("http_proxy", "https_proxy", "all_proxy") for name in (proxy, proxy.upper())},
    # Otherwise they ask the stand-in about packages that they already have.
    "npm_config_offline": "true",
    "UV_OFFLINE": "1",
    "AWS_EC2_METADATA_DISABLED": "true",
}
"""For everything that runs in the seal."""

_RELAY_SECONDS = 120
_RELAY_SCRIPT = Path(relay.__file__).read_text()


@dataclass(frozen=True)
class SealedNetwork:
    name: str
    """For an `Environment`."""
    stand_in: RelayedStandIn


class Seal:
    """A network serves one server at a time. It is then used again, which spares a container's start."""

    def __init__(self, engine: Engine, cleanup: AsyncExitStack) -> None:
        self._engine = engine
        self._cleanup = cleanup
        self._authority = Authority()
        self._idle: dict[frozenset[int], list[tuple[str, RelayStreams]]] = {}

    @property
    def files(self) -> dict[str, bytes]:
        """For each container in the seal."""
        return {CA_FILE: self._authority.certificate}

    @asynccontextmanager
    async def network(
        self, ports: Collection[int], credentials: Sequence[str]
    ) -> AsyncIterator[SealedNetwork]:
        idle = self._idle.setdefault(frozenset(ports), [])
        name, streams = idle.pop() if idle else await self._start_relay(ports)
        with anyio.move_on_after(_RELAY_SECONDS) as waiting:
            await streams.reset()
        if waiting.cancelled_caught:
            raise InfraError(f"The seal's relay did not answer within {_RELAY_SECONDS} s.")
        stand_in = RelayedStandIn(self._authority.context, credentials)
        async with plain_task_group() as tasks:
            tasks.start_soon(stand_in.serve, streams)
            yield SealedNetwork(name, stand_in)
            tasks.cancel_scope.cancel()
        idle.append((name, streams))

    async def _start_relay(self, ports: Collection[int]) -> tuple[str, RelayStreams]:
        enter = self._cleanup.enter_async_context
        container = await enter(self._engine.sandbox(Environment(self._engine.runner_image, user="0")))
        argv = ["python3", "-I", "-S", "-c", _RELAY_SCRIPT, *map(str, ports)]
        return container.network, RelayStreams(await enter(container.spawn(argv)))
