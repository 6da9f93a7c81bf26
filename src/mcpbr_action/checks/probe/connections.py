"""Starts servers, and finds out which handshakes they take."""

import os

import anyio
from anyio.abc import TaskGroup, TaskStatus

from mcpbr_action.checks.observations import Era, Exchange, Live, Shutdown
from mcpbr_action.checks.probe.peer import STATELESS_VERSION, Peer
from mcpbr_action.checks.thresholds import SLOW_START_SECONDS
from mcpbr_action.server.blame import failed_start
from mcpbr_action.server.launcher import Server
from mcpbr_action.util.concurrency import plain_task_group
from mcpbr_action.util.errors import McpbrError
from mcpbr_action.util.text import one_line

_GRACE_SECONDS = 2
_LAST_GRACE_SECONDS = 10
_MOST_PATIENCE = 3
_OUR_WORK_SECONDS = 0.02


def crowding() -> float:
    return max(1.0, os.getloadavg()[0] / (os.cpu_count() or 1))


async def worked(peer: Peer) -> float | None:
    """The processor time of the server so far, if it can be seen."""
    around = peer.instance.surroundings
    family = await around.processes() if around else []
    return sum(each.processor_seconds for each in family) if family else None


def quiet(seconds: float, work: float | None) -> float:
    """The least that `seconds` would have been on an idle machine. Work stretches there; waiting does not."""
    stretch = crowding()
    return seconds / stretch if work is None else seconds - (work + _OUR_WORK_SECONDS) * (stretch - 1)


def accepted(hello: Exchange) -> bool:
    if hello.method == "initialize":
        return hello.succeeded
    versions = hello.result.get("supportedVersions")
    return isinstance(versions, list) and STATELESS_VERSION in versions


class Connections:
    """Each server lives in a task of its own, so that its death never cancels the caller."""

    def __init__(self, server: Server, live: Live, tasks: TaskGroup) -> None:
        self._server = server
        self._live = live
        self._tasks = tasks
        self._startup = server.config.startup_timeout_ms / 1000
        self._ready_after: dict[Era, float] = {}
        self._opened: list[Peer] = []
        self._spare: Peer | None = None

    def patience(self, seconds: float) -> float:
        """A deadline of ours, stretched on a busy machine."""
        return seconds * min(self._live.crowding, _MOST_PATIENCE)

    async def first(self, *, keep_spare: bool) -> Peer:
        """Try both handshakes, each on its own server, and keep one. The older is preferred.

        To `keep_spare`, a sealed server that has only refused `server/discover` is left for `spare`.
        """
        config = self._server.config
        peers: dict[Era, Peer] = {}
        if config.command and config.url:  # They would want the same port.
            await self._discover_alone()
        else:
            await self._race(peers)
        hellos = self._live.handshakes
        # Two at once may have fought over a lock or a port, so an exit counts only if it happens alone.
        if "initialize" not in hellos or hellos["initialize"].outcome == "lost":
            for peer in peers.values():
                await peer.close()
            peers = {"initialize": await self._greeted("initialize")}
        era: Era = "initialize" if accepted(hellos["initialize"]) else "discover"
        self._live.era = era
        refused = era == "initialize" and "discover" in peers and hellos["discover"].outcome == "error"
        if keep_spare and refused and peers["discover"].instance.stand_in:
            self._spare = peers.pop("discover")
        for other in peers.keys() - {era}:
            await self._list_statelessly(peers[other])
            await peers[other].close()
        # With no other way in, `server/discover` gets a server of its own and all the time it needs.
        hurried = hellos["discover"].outcome == "silence" and hellos["initialize"].outcome != "silence"
        if era == "discover" and era in peers and (hurried or hellos[era].outcome == "lost"):
            await peers.pop(era).close()
        if era not in peers:
            peers[era] = await self._greeted(era)
        if not accepted(hellos[era]):
            raise self._fault(hellos["initialize"])
        self._live.speaks_stateless = accepted(hellos["discover"])
        self._live.startup_seconds = self._ready_after[era]
        self._live.quiet_startup_seconds = await self._quiet_start(peers[era], self._ready_after[era])
        return peers[era]

    async def confirm(self) -> None:
        """Repeat, with no other server running, what looked bad in company."""
        live = self._live
        tried = (live.handshakes["discover"], live.stateless_failure)
        if any(each and each.outcome == "lost" for each in tried) and not live.remote:
            await self._discover_alone()
        if live.quiet_startup_seconds > SLOW_START_SECONDS and (peer := await self.another()):
            seconds = anyio.current_time() - peer.started
            live.startup_seconds = min(live.startup_seconds, seconds)
            live.quiet_startup_seconds = min(
                live.quiet_startup_seconds, await self._quiet_start(peer, seconds)
            )
            await peer.close()

    async def another(self, *, inviting: bool = False) -> Peer | None:
        peer = await self.open(self._live.era, inviting=inviting)
        if accepted(await peer.greet(self._startup)):
            return peer
        await peer.close()
        return None

    async def spare(self) -> Peer | None:
        """A server for the cost of no start. It is greeted again, as new clients do after a refusal."""
        peer, self._spare = self._spare, None
        if peer is None:
            return None
        peer.era = "initialize"
        if accepted(await peer.greet(self.patience(_GRACE_SECONDS) + self._ready_after["initialize"])):
            return peer
        await peer.close()
        return None

    async def wait_for_closing(self) -> None:
        """Until the servers that were closed are gone, and use no network, memory or processor."""
        for ending in [each for each in self._opened if each.closing.cancel_called]:
            await ending.closed.wait()
        self._opened = [each for each in self._opened if not each.closed.is_set()]

    async def shut_down(self, peer: Peer, *, was_clean: bool) -> Shutdown | None:
        """Close its input, as a client does that quits. Lingering fails one that `was_clean`."""
        process, around = peer.instance.process, peer.instance.surroundings
        if process is None or around is None or self._server.config.url or not peer.usable:
            return None
        family = await around.processes()
        seconds, status = self.patience(_LAST_GRACE_SECONDS if was_clean else _GRACE_SECONDS), None
        with anyio.move_on_after(seconds):
            await process.close_input()
            status = await process.wait()
        orphans = []
        if status is not None and len(family) > 1:
            deadline = anyio.current_time() + seconds
            while (orphans := await around.processes()) and anyio.current_time() < deadline:  # noqa: ASYNC110
                await anyio.sleep(0.05)
        names = [self._server.redact(each.name) for each in orphans]
        return Shutdown(status=status, waited=seconds, orphans=names, stderr=peer.stderr)

    async def _quiet_start(self, peer: Peer, seconds: float) -> float:
        return seconds if seconds <= SLOW_START_SECONDS else quiet(seconds, await worked(peer))

    async def _race(self, peers: dict[Era, Peer]) -> None:
        """Nobody waits out a silence: once one handshake is answered, the other has a moment more."""
        hellos = self._live.handshakes
        waits: dict[Era, anyio.CancelScope] = {
            "initialize": anyio.CancelScope(),
            "discover": anyio.CancelScope(),
        }

        async def attempt(era: Era, other: Era) -> None:
            peers[era] = peer = await self.open(era)
            with waits[era]:
                await self._greet(peer, nudged=era == "discover")
                if accepted(hellos[era]):
                    grace = self.patience(_GRACE_SECONDS) + self._ready_after[era]
                    waits[other].deadline = anyio.current_time() + grace
                return
            hellos[era] = _unanswered(era)

        async with plain_task_group() as tasks:
            tasks.start_soon(attempt, "initialize", "discover")
            tasks.start_soon(attempt, "discover", "initialize")

    async def _discover_alone(self) -> None:
        peer = await self._greeted("discover", nudged=True)
        await self._list_statelessly(peer)
        await peer.close()

    async def _list_statelessly(self, peer: Peer) -> None:
        """New clients take a server at its word, and never send `initialize`."""
        if peer.era == "discover" and accepted(self._live.handshakes["discover"]):
            listing = await peer.request("tools/list", {}, self._startup)
            more = listing.outcome == "oversized" or listing.result.get("nextCursor") is not None
            self._live.stateless_failure = None if more or listing.result.get("tools") else listing

    async def _greeted(self, era: Era, *, nudged: bool = False) -> Peer:
        peer = await self.open(era)
        await self._greet(peer, nudged=nudged)
        return peer

    async def _greet(self, peer: Peer, *, nudged: bool) -> None:
        hello = _unanswered(peer.era)
        async with plain_task_group() as tasks:

            async def nudge() -> None:
                """A server that answers what was sent later is up, and is ignoring the handshake."""
                await anyio.sleep(_GRACE_SECONDS / 4)
                if (await peer.request("ping", {}, self._startup)).outcome in ("result", "error"):
                    tasks.cancel_scope.deadline = anyio.current_time() + self.patience(_GRACE_SECONDS / 4)

            if nudged:
                tasks.start_soon(nudge)
            hello = await peer.greet(self._startup)
            tasks.cancel_scope.cancel()
        self._live.handshakes[peer.era] = hello
        self._ready_after[peer.era] = anyio.current_time() - peer.started

    async def open(self, era: Era, *, inviting: bool = False) -> Peer:
        """A fresh server that has not been greeted."""

        async def hold(task_status: TaskStatus[Peer]) -> None:
            async with self._server.start_bare() as instance:
                peer = Peer(instance, era, self._live, self._server.redact, inviting=inviting)
                task_status.started(peer)
                with peer.closing:
                    await peer.listen()
                    await anyio.sleep_forever()
            peer.closed.set()

        await self.wait_for_closing()
        peer: Peer = await self._tasks.start(hold)
        self._opened.append(peer)
        return peer

    def _fault(self, hello: Exchange) -> McpbrError:
        what = hello.reply
        if hello.outcome == "silence":
            what += " (`startup_timeout_ms`)"
        elif hello.outcome != "lost":
            what = f"refused both handshakes ({one_line(hello.reply, 300)})"
        stdout = "\n".join(each.text for each in self._live.oddities)
        log = f"[stdout]\n{stdout}\n[stderr]\n{hello.stderr}" if stdout else hello.stderr
        return failed_start(self._server.config, f"The server {what} at start-up.", log)


def _unanswered(era: Era) -> Exchange:
    method = "server/discover" if era == "discover" else era
    return Exchange(method=method, outcome="silence", reply="gave no answer")
