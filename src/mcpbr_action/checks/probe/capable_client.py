"""A client that offers elicitation, roots and sampling, as real ones do, asks for the tools."""

from mcpbr_action.checks.observations import CapableClient, Live, Start
from mcpbr_action.checks.probe.connections import Connections, accepted
from mcpbr_action.checks.probe.lists import read_list, start_at

_SECONDS = 10
"""Beyond twice the time of the first start."""


async def try_capable_client(connections: Connections, live: Live) -> Start | None:
    """A failure counts if it happens twice, and a client that offers nothing gets in between the two."""
    seconds = connections.patience(_SECONDS) + 2 * live.startup_seconds
    seen = await _list_tools(connections, live, seconds, inviting=True)
    if seen.failure:
        if (await _list_tools(connections, live, seconds, inviting=False)).failure:
            return None
        seen = await _list_tools(connections, live, seconds, inviting=True)
    live.capable_client = seen
    return seen.start


async def _list_tools(
    connections: Connections, live: Live, seconds: float, *, inviting: bool
) -> CapableClient:
    peer = await connections.open(live.era, inviting=inviting)
    seen = CapableClient(failure=(hello := await peer.greet(seconds)))
    if accepted(hello):
        tools, pages = await read_list(peer, "tools/list", seconds)
        complete = pages.end == "complete"
        seen = CapableClient(start=start_at(peer, tools)) if complete else CapableClient(failure=pages.last)
    await peer.close()
    return seen
