"""Calls the tools that may be called: with good arguments, again, with bad ones and with unusual ones."""

import hashlib
import re
from collections.abc import Mapping

import anyio

from mcpbr_action.checks.observations import Call, Exchange, FileChange, Live, Purpose, Swept
from mcpbr_action.checks.outcomes import failed
from mcpbr_action.checks.probe.arguments import Folders, bad_arguments, edge_arguments, good_arguments
from mcpbr_action.checks.probe.connections import Connections, quiet, worked
from mcpbr_action.checks.probe.given_arguments import typed
from mcpbr_action.checks.probe.peer import Peer
from mcpbr_action.checks.probe.values_as_text import try_values_as_text
from mcpbr_action.checks.tool_effects import OVER_THE_LIMIT, called_by_default, declared, why_not
from mcpbr_action.checks.words import timeless
from mcpbr_action.checks.working_tools import breaks_down
from mcpbr_action.config.server import ServerConfig
from mcpbr_action.config.settings import ChecksConfig
from mcpbr_action.server.interface import Surroundings
from mcpbr_action.server.launcher import Server
from mcpbr_action.util.json_data import Json, compact_json, digest, mapping_at
from mcpbr_action.util.secrets import MASK, Redactor
from mcpbr_action.util.text import well_formed

MAX_TOOLS = 60
_BUDGET_SECONDS = 25
_CALL_SECONDS = 15
_EDGE_SECONDS = 5
_SLOW_SECONDS = 1
_RESTARTS = 5
_TRIES = 5
_CONFIRMED_ALONE = 2
_KEPT_BYTES = 16 * 2**20
_UNKNOWN_TOOL = "mcpbr_no_such_tool"
_ASKS_THE_CLIENT = re.compile(r"sampling|elicit|-32021", re.IGNORECASE)

_MAX_CHANGES = 20
_READ_BYTES = 256_000
# Logs, caches, locks and bookkeeping change nothing that a user would call their data.
_HOUSEKEEPING = re.compile(
    r"(?<![a-z])(logs?|logging|caches?|cached|locks?|pid|metrics|telemetry|traces?|audit|coverage)(?![a-z])"
    r"|\.(pyc|tmp|swp|sock)$|-(wal|shm|journal)$|\.git/(index|FETCH_HEAD)$",
    re.IGNORECASE,
)


def is_housekeeping(path: str) -> bool:
    return _HOUSEKEEPING.search(path) is not None


def call_seconds(config: ServerConfig, connections: Connections) -> float:
    if "tool_timeout_ms" in config.model_fields_set:
        return config.tool_timeout_ms / 1000
    return connections.patience(_CALL_SECONDS)


class _FileWatcher:
    def __init__(self, around: Surroundings, redact: Redactor) -> None:
        self._around = around
        self._redact = redact
        self._before: dict[str, str] | None = None

    async def changes(self) -> list[FileChange]:
        """Since the last time that it was asked."""
        now = await self._around.files()
        before, self._before = now if self._before is None else self._before, now
        paths = sorted({path for path, _ in now.items() ^ before.items()})
        names = {path: self._around.name(path) for path in paths}
        found = []
        for path in [path for path in paths if not is_housekeeping(names[path])][:_MAX_CHANGES]:
            content = (await self._around.read(path, _READ_BYTES) or b"").decode(errors="replace")
            found.append(
                FileChange(
                    path=self._redact(well_formed(names[path])),
                    change="deleted" if path not in now else "modified" if path in before else "created",
                    private=self._around.is_private(path),
                    content=hashlib.sha256(timeless(content).encode()).hexdigest()[:16],
                )
            )
        return found


class Caller:
    """Replaces a server that has crashed or hung, so that one bad tool does not hide the others."""

    def __init__(
        self,
        server: Server,
        settings: ChecksConfig,
        live: Live,
        connections: Connections,
        peer: Peer,
        worked_before: Mapping[str, Json],
    ) -> None:
        """`worked_before` has, by tool, the portable arguments of a call that worked in the reference."""
        self.peer = peer
        self.working: dict[str, Json] = {}
        """By tool, arguments that it took."""
        self.seconds = call_seconds(server.config, connections)
        self._redact = server.redact
        self._settings = settings
        self._live = live
        self._connections = connections
        self._watch: _FileWatcher | None = None
        self._restarts = _RESTARTS
        self._room = _KEPT_BYTES
        self._deadline = anyio.current_time() + _BUDGET_SECONDS
        self._tools: dict[str, Json] = {}
        self._worked_before = worked_before
        self._swept: Swept | None = None
        self._failing: list[str] = []
        """Tools whose call worked in the reference, and has failed on every try so far."""

    async def ready(self) -> bool:
        if not self.peer.usable and self._restarts:
            self._restarts -= 1
            await self.peer.close()
            if (fresh := await self._connections.another()) is None:
                self._restarts = 0
            else:
                self.peer, self._watch = fresh, None
        return self.peer.usable

    async def call_all(self, tools: list[Json], swept: Swept | None) -> None:
        """What the sweep has called is not missed if it is left out here."""
        self._swept = swept
        self._tools = {tool["name"]: tool for tool in reversed(tools) if isinstance(tool.get("name"), str)}
        skipped = {} if swept else self._live.not_called
        # In a fixed order, whatever the server's, with the user's own choice first.
        names = sorted(self._tools, key=lambda name: (name not in self._settings.call, name))
        tried: list[str] = []
        for name in names:
            if swept and not self._is_worth_a_closer_look(name, swept):
                continue
            if not swept and (reason := why_not(self._tools[name], self._settings)):
                skipped[name] = reason
            elif len(tried) >= max(MAX_TOOLS, len(self._settings.call)) or not await self._may_go_on():
                skipped[name] = OVER_THE_LIMIT
            else:
                tried.append(name)
                await self._try_well(name)
        self._watch = None
        # Changing an argument could widen what a writing tool does.
        wrote = {call.tool for call in self._live.calls if call.changes}
        readers = [name for name in self.working if declared(self._tools[name], "readOnlyHint")]
        readers = [name for name in readers if name not in wrote]
        for name in readers:
            await self._try_badly(name)
        # A careless server runs some tool for a name that it does not know, so there has to be consent.
        if (tried or swept) and await self._may_go_on():
            await self._call(_UNKNOWN_TOOL, {}, "unknown")
        self._deadline = min(self._deadline, anyio.current_time() + self._connections.patience(_EDGE_SECONDS))
        for name in readers:
            await self._try_edges(name)

    async def invite(self) -> None:
        """Offer sampling and elicitation to the tools that seem to want them."""
        wanting = {
            call.tool: mapping_at(call.exchange.params, "arguments")
            for call in self._live.calls
            if call.purpose == "valid"
            and declared(self._tools[call.tool], "readOnlyHint")
            and _ASKS_THE_CLIENT.search(f"{call.exchange.reply} {self._tools[call.tool].get('description')}")
        }
        if wanting and (peer := await self._connections.another(inviting=True)):
            for name, arguments in list(wanting.items())[:_RESTARTS]:
                if peer.usable:
                    await peer.request("tools/call", {"name": name, "arguments": arguments}, self.seconds)
            await peer.close()

    async def retry_alone(self) -> None:
        """On a fresh server, no earlier call has used up a limit or spoilt the state."""
        confirmed = 0
        for name in self._failing:
            if confirmed == _CONFIRMED_ALONE or not (peer := await self._connections.another()):
                return
            self.peer = peer
            for arguments in self._guesses(name):
                if not breaks_down((await self._call(name, arguments, "valid")).exchange):
                    break
            else:
                confirmed += 1
            await peer.close()

    def _is_worth_a_closer_look(self, name: str, swept: Swept) -> bool:
        """The speed and the answers of a tool that sends requests would be the stand-in's."""
        tool, found = self._tools[name], swept.tools.get(name)
        if found is None or found.behaviour.requests or found.behaviour.ending == "hang":
            return False
        claims = declared(tool, "readOnlyHint") or declared(tool, "idempotentHint")
        claims |= mapping_at(tool, "annotations").get("destructiveHint") is False
        return not why_not(tool, self._settings) or (claims and found.behaviour.ending == "success")

    def _folders(self) -> Folders:
        around = self.peer.instance.surroundings
        return Folders(around.workdir, around.roots) if around else Folders(".", [])

    def _guesses(self, name: str) -> list[Json]:
        """The best first. The reference's call is always among them, so that like is compared with like."""
        folders = self._folders()
        if given := self._settings.call.get(name):
            guesses = [folders.filled(typed(given, mapping_at(self._tools[name], "inputSchema")))]
        else:
            guesses = good_arguments(self._tools[name], folders.workdir, folders.roots)
        if self._swept and (swept := self._swept.tools[name].behaviour).ending == "success":
            guesses.append(folders.filled(swept.calls[0]))
        before = self._worked_before.get(name)
        # A secret that was masked cannot be sent again.
        if before is not None and called_by_default(self._tools[name]) and MASK not in compact_json(before):
            guesses.append(folders.filled(before))
        return list({digest(guess): guess for guess in guesses}.values())

    async def _first_to_work(self, name: str) -> tuple[Json, Call]:
        """Or else the last. A failure can fail a pull request, so it has to be more than chance."""
        compared = called_by_default(self._tools[name]) and not self._live.remote
        for tried in range(1, _TRIES + 1):
            began = anyio.current_time()
            for arguments in self._guesses(name):
                call = await self._call(name, arguments, "valid")
                if not failed(call.exchange) or not self.peer.usable:
                    return arguments, call
            slow = anyio.current_time() - began > _SLOW_SECONDS
            if not (compared and breaks_down(call.exchange)) or (slow and tried > 1):
                break
        if compared and name in self._worked_before:
            self._failing.append(name)
        return arguments, call

    async def _may_go_on(self) -> bool:
        return anyio.current_time() < self._deadline and await self.ready()

    async def _try_well(self, name: str) -> None:
        if self._watch is None and (around := self.peer.instance.surroundings):
            self._watch = _FileWatcher(around, self._redact)
            await self._watch.changes()
        arguments, first = await self._first_to_work(name)
        tool = self._tools[name]
        if not first.exchange.succeeded:
            return
        calls = [first]
        self.working[name] = arguments
        if declared(tool, "readOnlyHint") or declared(tool, "idempotentHint"):
            if first.exchange.seconds > _SLOW_SECONDS:
                calls.append(await self._time(name, arguments))
            else:
                calls += [await self._call(name, arguments, "repeat") for _ in range(2) if self.peer.usable]
        if self._watch and any(call.changes for call in calls):
            # What also changes while no tool runs is someone else's doing.
            await anyio.sleep(min(max(0.3, 2 * first.exchange.seconds), 2))
            self._live.restless_files += [change.path for change in await self._watch.changes()]

    async def _time(self, name: str, arguments: Json) -> Call:
        before = await worked(self.peer)
        call = await self._call(name, arguments, "repeat")
        after = await worked(self.peer)
        work = None if before is None or after is None else after - before
        call.quiet_seconds = quiet(call.exchange.seconds, work)
        return call

    async def _try_badly(self, name: str) -> None:
        for purpose, parameter, arguments in bad_arguments(self._tools[name], self.working[name]):
            if await self._may_go_on():
                (await self._call(name, arguments, purpose)).parameter = parameter

    async def _try_edges(self, name: str) -> None:
        # What the user allows beyond the default, they allow with the arguments that they expect.
        slow = any(call.quiet_seconds > _SLOW_SECONDS for call in self._live.calls if call.tool == name)
        if slow or not called_by_default(self._tools[name]):
            return
        for parameter, arguments in edge_arguments(self._tools[name], self.working[name]):
            if not await self._may_go_on():
                return
            (await self._call(name, arguments, "edge")).parameter = parameter
            if not self.peer.usable:
                return

        async def call(arguments: Json) -> Exchange | None:
            return await self.request(name, arguments) if await self._may_go_on() else None

        if not self._swept:  # The sweep has done it.
            self._live.leniencies += await try_values_as_text(self._tools[name], self.working[name], call)

    async def _call(self, name: str, arguments: Json, purpose: Purpose) -> Call:
        exchange = await self.request(name, arguments)
        self._room -= exchange.size if exchange.body is not None else 0
        if self._room < 0:
            exchange.body = None
        call = Call(tool=name, purpose=purpose, exchange=exchange)
        if purpose in ("valid", "repeat"):
            call.portable = self._redact(self._folders().portable(arguments))
        if self._watch:
            call.changes = await self._watch.changes()
        self._live.calls.append(call)
        return call

    async def request(self, name: str, arguments: Json) -> Exchange:
        return await self.peer.request("tools/call", {"name": name, "arguments": arguments}, self.seconds)
