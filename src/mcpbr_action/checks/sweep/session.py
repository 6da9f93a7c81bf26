"""The way to call a tool of a sealed server."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import anyio

from mcpbr_action.checks.observations import Exchange
from mcpbr_action.checks.outcomes import failed, worked
from mcpbr_action.checks.probe.arguments import Folders
from mcpbr_action.checks.probe.connections import Connections
from mcpbr_action.checks.probe.peer import Peer
from mcpbr_action.checks.sweep.replies import GRANTED, REFUSAL
from mcpbr_action.checks.sweep.traffic import Endpoint, Heard, heard
from mcpbr_action.checks.thresholds import MOST_REQUESTS
from mcpbr_action.record.behaviour import Ending
from mcpbr_action.upstream.interface import Reply, Request
from mcpbr_action.util.json_data import Json

Respond = Callable[[Heard, list[Heard]], Reply]
"""It is given a request, and those that the same call made before it."""

_FLOOD = 200
_POLLING_SECONDS = 1.5
_RESTARTS = 12
_BUDGET_SECONDS, _SECONDS_A_TOOL = 90, 1
_MOST_IDLE = 200
_IDLE_SECONDS = 0.1


class Spent(Exception):
    """No more calls can be made. The message says why, as a clause. It is no failure of any tool."""


@dataclass
class Attempt:
    """One call."""

    arguments: Json
    exchange: Exchange
    requests: list[Heard] = field(default_factory=list)
    """The first `MOST_REQUESTS`."""
    count: int = 0
    replies: list[Reply] = field(default_factory=list)
    cut: bool = False
    """It kept asking, and was refused so that it would stop."""

    @cached_property
    def ending(self) -> Ending:
        if self.exchange.outcome in ("lost", "silence"):
            return "crash" if self.exchange.outcome == "lost" else "hang"
        return "error" if failed(self.exchange) else "success"

    @cached_property
    def worked(self) -> bool:
        """A success that does not read like a failure either."""
        return worked(self.exchange) and not self.cut


def plainly(request: Heard, earlier: list[Heard]) -> Reply:
    return Reply()


class Session:
    """One server at a time. After a crash or a hang, the next call starts another."""

    def __init__(self, connections: Connections, seconds: float, tools: int, listed: Peer | None) -> None:
        """It begins with the server that has `listed` its tools, if there is one."""
        self._listed = listed
        self.seconds = seconds
        """How long a call may take."""
        self.idle: set[Endpoint] = set()
        """What was requested while no call was running."""
        self.background: set[Endpoint] = set()
        """What no call waits for. It is answered, and not kept."""
        self.troubles: dict[str, None] = {}
        self.patience = connections.patience
        self._connections = connections
        self._peer: Peer | None = None
        self._restarts = _RESTARTS
        self._deadline = anyio.current_time() + self.patience(_BUDGET_SECONDS + _SECONDS_A_TOOL * tools)
        self._listener: Callable[[Heard], Reply] | None = None

    async def peer(self) -> Peer:
        """The running server. Raises Spent."""
        if anyio.current_time() > self._deadline:
            raise Spent("the sweep ran out of time")
        if self._peer and not self._peer.usable:
            if not self._restarts:
                raise Spent(f"the server crashed or hung more than {_RESTARTS} times")
            self._restarts -= 1
            await self.close()
        if self._peer is None:
            listed, self._listed = self._listed, None
            if (peer := listed or await self._connections.another()) is None:
                self._deadline = 0
                raise Spent("the server did not start again")
            self._peer, stand_in = peer, peer.instance.stand_in
            assert stand_in
            stand_in.respond = lambda request: self._respond(request, stand_in.credentials)
            # Some servers register or load their tools only when they are listed.
            if not listed:
                await peer.request("tools/list", {}, self.seconds)
            await anyio.sleep(_IDLE_SECONDS)
        return self._peer

    async def folders(self) -> Folders:
        around = (await self.peer()).instance.surroundings
        return Folders(around.workdir, around.roots) if around else Folders(".", [])

    async def close(self) -> None:
        """The next call gets a fresh server, with none of this one's state."""
        if self._peer:
            stand_in = self._peer.instance.stand_in
            self.troubles |= dict.fromkeys(stand_in.troubles if stand_in else ())
            await self._peer.close()
        if self._listed:
            await self._listed.close()
        self._peer = self._listed = None

    async def call(
        self,
        tool: str,
        arguments: Json,
        respond: Respond = plainly,
        *,
        seconds: float | None = None,
        indulgent: bool = False,
    ) -> Attempt:
        """`{workdir}` and `{root}` in the arguments are filled in. Raises Spent.

        Unless it is `indulgent`, a tool that polls is soon refused.
        """
        peer, began = await self.peer(), anyio.current_time()
        params = {"name": tool, "arguments": (await self.folders()).filled(arguments)}
        attempt = Attempt(arguments, Exchange(method="tools/call", params=params, outcome="silence"))

        def listen(request: Heard) -> Reply:
            attempt.count += 1
            if attempt.count > _FLOOD:
                flooded.cancel()
            if attempt.count > MOST_REQUESTS:
                attempt.cut = True
                return REFUSAL
            slow = anyio.current_time() - began > self.patience(_POLLING_SECONDS)
            polls = slow and not indulgent and any(map(request.repeats, attempt.requests[-1:]))
            attempt.cut |= polls
            attempt.replies.append(REFUSAL if polls else respond(request, attempt.requests))
            attempt.requests.append(request)
            return attempt.replies[-1]

        self._listener = listen
        with anyio.CancelScope() as flooded:
            attempt.exchange = await peer.request("tools/call", params, seconds or self.seconds)
        self._listener = None
        if flooded.cancelled_caught:
            peer.abandoned = True
            attempt.exchange.reply = f"sent more than {_FLOOD} requests and gave no answer"
        return attempt

    def _respond(self, raw: Request, credentials: Sequence[str]) -> Reply:
        request = heard(raw, credentials)
        if request.signs_in:
            return GRANTED
        if request.endpoint in self.background:
            return Reply()
        if self._listener:
            return self._listener(request)
        if len(self.idle) < _MOST_IDLE:
            self.idle.add(request.endpoint)
        return Reply()
