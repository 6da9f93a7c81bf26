"""What an HTTP server does for other clients: a second one, one with no credentials, one behind a proxy."""

from collections.abc import Mapping
from urllib.parse import urlsplit

import anyio

from mcpbr_action.checks.observations import Live, SecondSession, SignIn
from mcpbr_action.checks.probe.connections import accepted
from mcpbr_action.checks.probe.peer import Peer
from mcpbr_action.record.check_report import Leniency
from mcpbr_action.server.interface import BareServer, Endpoint, HttpHead
from mcpbr_action.server.launcher import Server
from mcpbr_action.util.concurrency import plain_task_group

_LOOPBACK = ("localhost", "127.0.0.1", "::1", "0.0.0.0")
_OTHER_HOST = "mcp.example.invalid"
"""Only ever the value of a header."""
_METADATA = "/.well-known/oauth-protected-resource"
_PING = {"jsonrpc": "2.0", "id": "other-client", "method": "ping"}


async def try_other_clients(server: Server, first: Peer, live: Live, seconds: float) -> None:
    """It comes last, because a server that takes only one client may drop the `first`."""
    if (endpoint := first.instance.endpoint) is None:
        return
    config = server.config
    address = urlsplit(str(config.url))

    async def ask(headers: Mapping[str, str], path: str | None = None) -> HttpHead | None:
        with anyio.move_on_after(seconds):
            return await endpoint.ask(path, headers, None if path or config.wire == "sse" else _PING)
        return None

    if live.era == "initialize" and (await first.request("tools/list", {}, seconds)).succeeded:
        live.second_session = await _second_session(server, endpoint, first, seconds)
        live.second_session.elsewhere = address.hostname not in _LOOPBACK
    if config.headers and (reply := await ask({})) and reply.status == 401:
        live.sign_in = SignIn(challenge=reply.headers.get("www-authenticate", ""))
        for path in (_METADATA + address.path.rstrip("/"), _METADATA):
            if "resource_metadata" not in live.sign_in.challenge and (found := await ask({}, path)):
                live.sign_in.has_metadata |= found.status == 200
    # Any other address has shown by now that its name is let in.
    if address.hostname in _LOOPBACK and "host" not in map(str.lower, config.headers):
        usual, other = await ask(config.headers), await ask(config.headers | {"Host": _OTHER_HOST})
        if usual and other:
            taken = other.status == usual.status or other.status < 400
            evidence = "" if taken else f"→ Host: {_OTHER_HOST}\n← HTTP {other.status}"
            what = "a `Host` other than loopback, which is what a proxy or another container sends"
            live.leniencies.append(Leniency(subject="host", what=what, taken=taken, evidence=evidence))


async def _second_session(server: Server, endpoint: Endpoint, first: Peer, seconds: float) -> SecondSession:
    async with endpoint.connect() as wire, plain_task_group() as tasks:
        second = Peer(BareServer(wire), "initialize", Live(), server.redact, inviting=False)
        tasks.start_soon(second.listen)
        seen = SecondSession(second=await second.greet(seconds))
        if accepted(seen.second):
            seen.second = await second.request("tools/list", {}, seconds)
        if seen.second.succeeded:
            seen.first = await first.request("tools/list", {}, seconds)
        tasks.cancel_scope.cancel()
    for exchange in filter(None, (seen.second, seen.first)):
        exchange.body = None
    return seen
