"""The network that a server shares with its services. It belongs to a container that does nothing else."""

import re
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager

from mcpbr_action.sandbox.interface import BUSYBOX, HOST_NAME, Engine, Environment, Sandbox
from mcpbr_action.util.errors import InfraError

_SECONDS = 120
_LISTENER = re.compile(r"^ *\d+: [\dA-F]+:([\dA-F]{4}) \S+ 0A ", re.MULTILINE)


@asynccontextmanager
async def shared_network(
    engine: Engine, outside: str | None, names: Iterable[str], forwarded: Mapping[int, int]
) -> AsyncIterator[Sandbox]:
    """`outside` is the engine's network that it is on. The `names` all mean its loopback."""
    # With no network, the engine leaves out the container's own name, which some services look up.
    names = (*names, HOST_NAME) if outside == "none" else tuple(names)
    environment = Environment(engine.runner_image, user="0", network=outside, loopback_names=names)
    async with engine.sandbox(environment) as holder, AsyncExitStack() as forwarders:
        if outside == "none":
            # Where the seal's relay answers. Every container on this network reads the same file.
            await _run(holder, "echo nameserver 127.0.0.1 >/etc/resolv.conf")
        for port, target in forwarded.items():
            argv = [BUSYBOX, "nc", "-ll", "-p", str(port), "-e", BUSYBOX, "nc", "127.0.0.1", str(target)]
            await forwarders.enter_async_context(holder.launch(argv))
        yield holder


async def open_ports(holder: Sandbox) -> set[int]:
    """Read from the kernel, since a connection that says nothing gets a client blocked by some databases."""
    table = await _run(holder, "cat /proc/net/tcp; cat /proc/net/tcp6 2>/dev/null; true")
    return {int(port, 16) for port in _LISTENER.findall(table)}


async def _run(holder: Sandbox, script: str) -> str:
    result = await holder.run(script, timeout=_SECONDS, brief=True)
    if result.exit_code:
        raise InfraError("Could not set up or read the services' network.", result.output)
    return result.output
