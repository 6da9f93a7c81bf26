"""What an HTTP server does for clients other than the probe's first."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from itertools import islice

from mcpbr_action.checks.observations import Era, Exchange, Live, Observations, SecondSession
from mcpbr_action.checks.probe.connections import accepted
from mcpbr_action.checks.probe.http_requests import Asker, is_loopback
from mcpbr_action.checks.probe.lists import read_list
from mcpbr_action.checks.probe.peer import Peer
from mcpbr_action.checks.tool_effects import called_by_default
from mcpbr_action.server.interface import BareServer, Endpoint
from mcpbr_action.server.launcher import Server
from mcpbr_action.util.concurrency import plain_task_group
from mcpbr_action.util.json_data import Json, compact_json, mapping_at, text_at

_MOST_MIRRORED_CALLS = 3


async def try_other_clients(
    server: Server, first: Peer, seen: Observations, working: Mapping[str, Json], seconds: float
) -> None:
    """It comes last, because a server that takes only one client may drop the `first`.

    `working` has, by tool, arguments that it took.
    """
    if (endpoint := first.instance.endpoint) is None:
        return
    live, others = seen.live, _Others(server, endpoint, seconds)
    assert live
    if live.era == "initialize" and (await first.request("tools/list", {}, seconds)).succeeded:
        live.second_session = await others.second_session(first)
    if server.config.wire == "http":
        await others.mirror_arguments(seen.tools, working, live)
    await Asker(server.config, endpoint, seen.protocol_version, live, seconds).ask_all()
    if live.http and live.http.without_credentials not in (None, 401, 403):
        async with others.connected(live.era, anonymous=True) as stranger:
            listing = await others.greet_and_list(stranger)
        live.http.open_to_all = bool(listing.result.get("tools"))


class _Others:
    def __init__(self, server: Server, endpoint: Endpoint, seconds: float) -> None:
        self._server, self._endpoint, self._seconds = server, endpoint, seconds

    @asynccontextmanager
    async def connected(self, era: Era, *, anonymous: bool = False) -> AsyncIterator[Peer]:
        async with self._endpoint.connect(anonymous=anonymous) as wire, plain_task_group() as tasks:
            peer = Peer(BareServer(wire), era, Live(), self._server.redact, inviting=False)
            tasks.start_soon(peer.listen)
            yield peer
            tasks.cancel_scope.cancel()

    async def greet_and_list(self, peer: Peer) -> Exchange:
        hello = await peer.greet(self._seconds)
        return await peer.request("tools/list", {}, self._seconds) if accepted(hello) else hello

    async def second_session(self, first: Peer) -> SecondSession:
        async with self.connected("initialize") as second:
            seen = SecondSession(second=await self.greet_and_list(second))
            if seen.second.succeeded:
                seen.first = await first.request("tools/list", {}, self._seconds)
        seen.elsewhere = not is_loopback(str(self._server.config.url))
        for exchange in filter(None, (seen.second, seen.first)):
            exchange.body = None
        return seen

    async def mirror_arguments(self, tools: list[Json], working: Mapping[str, Json], live: Live) -> None:
        """Since 2026-07-28, a client repeats in a header each argument that has `x-mcp-header`."""
        marked = {text_at(tool, "name"): tool for tool in tools if '"x-mcp-header"' in compact_json(tool)}
        faults = {
            name: self._endpoint.header_fault(mapping_at(tool, "inputSchema"))
            for name, tool in marked.items()
        }
        live.header_faults = {name: fault for name, fault in faults.items() if fault} if marked else None
        sound = [name for name in marked if not faults[name] and called_by_default(marked[name])]
        if not (live.speaks_stateless and working.keys() & sound):
            return
        async with self.connected("discover") as peer:
            if (await read_list(peer, "tools/list", self._seconds))[1].end == "complete":
                for name in islice(filter(working.__contains__, sound), _MOST_MIRRORED_CALLS):
                    params = {"name": name, "arguments": working[name]}
                    live.mirrored_calls[name] = await peer.request("tools/call", params, self._seconds)
