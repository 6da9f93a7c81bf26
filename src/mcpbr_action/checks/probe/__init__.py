"""Talks to a running server and records what it does. The rules do the judging."""

import time

import anyio

from mcpbr_action.checks.observations import Call, Exchange, Live, Observations, Start, Swept
from mcpbr_action.checks.outcomes import worked
from mcpbr_action.checks.probe.calls import Caller, call_seconds
from mcpbr_action.checks.probe.capable_client import try_capable_client
from mcpbr_action.checks.probe.connections import Connections, crowding
from mcpbr_action.checks.probe.lists import read_list, start_at
from mcpbr_action.checks.probe.load import put_load
from mcpbr_action.checks.probe.other_clients import try_other_clients
from mcpbr_action.checks.probe.peer import META, STATELESS_VERSION, Peer
from mcpbr_action.checks.starts import definitions_of, is_explained, tells_the_time
from mcpbr_action.checks.tool_effects import declared
from mcpbr_action.config.settings import ChecksConfig
from mcpbr_action.record.run import Run
from mcpbr_action.server.launcher import Server
from mcpbr_action.upstream.interface import Reply, Request
from mcpbr_action.util.concurrency import plain_task_group
from mcpbr_action.util.errors import ServerFault
from mcpbr_action.util.json_data import Json, mapping_at, text_at

_PING_SECONDS = 2
_RELISTED_PAGES = 50
_RELISTED_BYTES = 2**20
_MOST_RESTARTS = 4
_CLOCK_TICK_SECONDS = 1

_SAMPLED = 5


async def observe(server: Server, settings: ChecksConfig, reference: Run | None = None) -> Observations:
    """Raises ServerFault, with the server's output, if it will not build, start or complete a handshake."""
    await server.prepare()
    seen = await _Probe(server, settings, reference).run()
    assert seen.live
    for done in range(1, settings.reliability):
        try:
            again = await _Probe(server, settings, reference, seen.live.swept).run()
        except ServerFault as fault:
            raise ServerFault(f"{fault} It had started on {done} of the tries before.", fault.log) from None
        assert again.live
        seen.repeats.append(again.live)
    return seen


class _Probe:
    def __init__(
        self, server: Server, settings: ChecksConfig, reference: Run | None, swept: Swept | None = None
    ) -> None:
        """A repeated probe does not sweep again, and is given what the first has `swept`."""
        self._swept = swept
        self._second_start: Start | None = None
        """That of the sweep's server, before any call."""
        self._swept_before = reference.checks.sweep if reference and reference.checks else None
        self._worked_before = reference.checks.working_calls() if reference and reference.checks else {}
        self._shown_before = [definitions_of(reference.server)] if reference and reference.server else []
        rules = {found.rule for found in reference.findings} if reference else None
        self._exited_cleanly = rules is not None and "unclean-exit" not in rules
        self._server = server
        self._began = time.time()
        self._settings = settings
        self._live = Live(remote=server.config.command is None, crowding=crowding())
        self._seen = Observations(server_name=server.config.name, live=self._live)

    async def run(self) -> Observations:
        async with plain_task_group() as tasks:
            await self._examine(Connections(self._server, self._live, tasks))
        self._live.crowding = max(self._live.crowding, crowding())
        return self._seen

    async def _examine(self, connections: Connections) -> None:
        live, seen = self._live, self._seen
        peer = await connections.first(keep_spare=not self._swept)
        self._introduce(live.handshakes[live.era].result)
        await self._list_tools(peer)
        first, listed_at = start_at(peer, seen.tools), anyio.current_time()
        sweeping = peer.instance.stand_in and not self._swept
        swept_calls = await self._sweep(connections, first) if sweeping else []
        caller = Caller(self._server, self._settings, live, connections, peer, self._worked_before)
        await self._list_features(caller)
        await caller.call_all(seen.tools, self._swept)
        if await caller.ready():
            live.others += await sample_features(caller.peer, seen.resources, seen.prompts, caller.seconds)
        if (
            live.pages[0].end == "complete"
            and live.pages[0].count <= _RELISTED_PAGES
            and live.pages[0].size <= _RELISTED_BYTES
            and await caller.ready()
        ):
            again, pages = await read_list(caller.peer, "tools/list", caller.seconds)
            live.listings = [seen.tools, again] if pages.end == "complete" else []
        if caller.working and (self._settings.all or not live.remote):
            await connections.wait_for_closing()
            read_only = {str(tool.get("name")) for tool in seen.tools if declared(tool, "readOnlyHint")}
            await put_load(caller, live, read_only)
        if live.era == "initialize" and await caller.ready():
            live.others.append(await caller.peer.request("ping", {}, connections.patience(_PING_SECONDS)))
        if caller.peer.usable:
            await try_other_clients(self._server, caller.peer, seen, caller.working, caller.seconds)
        live.shutdown = await connections.shut_down(caller.peer, was_clean=self._exited_cleanly)
        await caller.peer.close()
        if live.listings:
            await self._start_again(connections, first, listed_at)
        await caller.retry_alone()
        await caller.invite()
        await connections.confirm()
        succeeded = {call.tool for call in live.calls if call.purpose == "valid" and worked(call.exchange)}
        live.calls += [call for call in swept_calls if call.tool not in succeeded or call.purpose != "valid"]

    async def _sweep(self, connections: Connections, first: Start) -> list[Call]:
        """On servers of its own, so that what it writes is not seen by the rest of the probe."""
        from mcpbr_action.checks.sweep.flow import Sweeper  # These import this package.
        from mcpbr_action.checks.sweep.session import Session

        seconds = call_seconds(self._server.config, connections)
        peer = await self._second_server(connections, first)
        session = Session(connections, seconds, len(self._seen.tools), peer)
        began = anyio.current_time()
        calls = await Sweeper(self._seen, self._settings, self._swept_before, session).run(self._live)
        self._swept = self._live.swept
        assert self._swept
        self._swept.seconds = anyio.current_time() - began
        return calls

    async def _second_server(self, connections: Connections, first: Start) -> Peer | None:
        """The spare began with the first, and by another handshake. In any doubt, a new one is compared."""
        if peer := await connections.spare():
            self._second_start = start = await self._listing_of(peer)
            same = start is not None and start.definitions == first.definitions
            if same and not tells_the_time(first, self._began, time.time()):
                return peer
            await peer.close()
        peer = await connections.another()
        self._second_start = await self._listing_of(peer) if peer else None
        return peer

    async def _start_again(self, connections: Connections, first: Start, listed_at: float) -> None:
        """Once, and a few times more while a difference could still be chance: two names have two orders."""
        starts, others = self._live.starts, [first.definitions, *self._shown_before]
        capable = await try_capable_client(connections, self._live)
        if capable and capable.definitions == first.definitions:
            self._second_start = self._second_start or capable
        elif capable and capable.definitions.keys() == first.definitions.keys():
            # Either the server words its tools for the client, or they differ by chance.
            others.append(capable.definitions)
        readers = {text_at(tool, "name") for tool in self._seen.tools if declared(tool, "readOnlyHint")}
        only_read = all(call.tool in readers for call in self._live.calls if call.purpose == "valid")
        only_read |= self._second_start is not None
        for _ in range(_MOST_RESTARTS):
            start, self._second_start = self._second_start, None
            if start is None and (peer := await connections.another()):
                start = await self._listing_of(peer)
                await peer.close()
            if start is None:
                return
            # After a call that writes, a server may rightly describe other data.
            if not starts and (only_read or start.definitions == first.definitions):
                starts.append(first)
            starts.append(start)
            if all(is_explained(other, starts) for other in others):
                return
            await anyio.sleep_until(listed_at + _CLOCK_TICK_SECONDS)

    async def _listing_of(self, peer: Peer) -> Start | None:
        tools, pages = await read_list(peer, "tools/list", self._server.config.startup_timeout_ms / 1000)
        return start_at(peer, tools) if pages.end == "complete" else None

    def _introduce(self, hello: Json) -> None:
        seen = self._seen
        seen.capabilities = mapping_at(hello, "capabilities")
        seen.instructions = text_at(hello, "instructions")
        if self._live.era == "initialize":
            seen.server_info = mapping_at(hello, "serverInfo")
            seen.protocol_version = str(hello.get("protocolVersion", ""))
        else:
            seen.server_info = mapping_at(mapping_at(hello, "_meta"), f"{META}serverInfo")
            seen.protocol_version = STATELESS_VERSION

    async def _list_tools(self, peer: Peer) -> None:
        seconds = self._server.config.startup_timeout_ms / 1000
        self._seen.tools, pages = await read_list(peer, "tools/list", seconds)
        self._server.redact.spare_names(self._seen.tools)
        self._live.pages.append(pages)
        if not pages.count and pages.last.outcome in ("lost", "silence"):
            raise ServerFault(f"The server {pages.last.reply} while listing its tools.", pages.last.stderr)

    async def _list_features(self, caller: Caller) -> None:
        seen = self._seen
        for capability, method, items in (
            ("resources", "resources/list", seen.resources),
            ("resources", "resources/templates/list", seen.resource_templates),
            ("prompts", "prompts/list", seen.prompts),
        ):
            if seen.capabilities.get(capability) is not None and await caller.ready():
                requests = _note_requests(caller.peer)
                found, pages = await read_list(caller.peer, method, caller.seconds)
                items += found
                if pages.end == "complete" or not requests:
                    self._live.pages.append(pages)


def _note_requests(peer: Peer) -> set[str]:
    """It fills once a sealed server makes a request. A failure after that may be the stand-in's."""
    methods: set[str] = set()

    def respond(request: Request) -> Reply:
        methods.add(request.method)
        return Reply()

    if peer.instance.stand_in:
        peer.instance.stand_in.respond = respond
    return methods


async def sample_features(
    peer: Peer, resources: list[Json], prompts: list[Json], seconds: float
) -> list[Exchange]:
    """Addresses on the web are left alone: reading one could make the server fetch it."""
    uris = [
        uri for each in resources if isinstance(uri := each.get("uri"), str) and not uri.startswith("http")
    ]
    requests: list[tuple[str, Json]] = [("resources/read", {"uri": uri}) for uri in uris[:_SAMPLED]]
    for prompt in [each for each in prompts if isinstance(each.get("name"), str)][:_SAMPLED]:
        declared = prompt.get("arguments")
        arguments = {
            str(each.get("name")): "sample"
            for each in (declared if isinstance(declared, list) else [])
            if isinstance(each, dict) and each.get("required")
        }
        requests.append(("prompts/get", {"name": prompt["name"], "arguments": arguments}))
    made = []
    for method, params in requests:
        if peer.usable:
            upstream, exchange = _note_requests(peer), await peer.request(method, params, seconds)
            made += [exchange] if exchange.succeeded or not upstream else []
    return made
