"""A short visit to the installed server, for what it lacks and the checkout's has."""

from contextlib import suppress

import anyio

from mcpbr_action.checks.observations import Exchange, Live, Observations
from mcpbr_action.checks.outcomes import said, worked
from mcpbr_action.checks.package.symptoms import LACKS_SOMETHING, fault_of
from mcpbr_action.checks.package.workshop import Missed
from mcpbr_action.checks.probe import sample_features
from mcpbr_action.checks.probe.connections import Connections, crowding
from mcpbr_action.checks.probe.lists import read_list
from mcpbr_action.checks.sweep.session import Session, Spent
from mcpbr_action.record.package import PackageFault
from mcpbr_action.server.launcher import Server
from mcpbr_action.util.concurrency import plain_task_group
from mcpbr_action.util.errors import ServerFault
from mcpbr_action.util.json_data import text_at
from mcpbr_action.util.text import first_few

_CALL_SECONDS = 5
_NAMES_SHOWN = 5
_COLD_START_FACTOR = 4
"""How much longer a fresh install may take to start: Python has no compiled files there."""

_Faults = dict[str, PackageFault]
"""By what was asked."""


async def faults_of(installed: Server, checkout: Server, seen: Observations) -> list[PackageFault]:
    """`seen` is of the checkout's server, which is asked again about any suspicion."""
    live = _like(seen)
    try:
        faults = await _visit(installed, live, seen)
    except ServerFault as fault:
        hello = live.handshakes.get("initialize")
        if hello and hello.outcome == "silence" and not await _starts_quickly(checkout, seen):
            raise Missed("it did not start in time, and the checkout's server was slow too") from None
        ending = str(fault).removeprefix("The server ").rstrip(".")
        return [fault_of("start", ending, fault.log)]
    with suppress(ServerFault):
        excused = await _visit(checkout, _like(seen), seen) if faults else {}
        faults = {asked: fault for asked, fault in faults.items() if asked not in excused}
    # One missing file may break every tool.
    return list({fault.subject: fault for fault in reversed(faults.values())}.values())[::-1]


def _like(seen: Observations) -> Live:
    assert seen.live
    return Live(era=seen.live.era, crowding=crowding())


async def _starts_quickly(server: Server, seen: Observations) -> bool:
    async with plain_task_group() as tasks:
        if peer := await Connections(server, _like(seen), tasks).another():
            seconds = anyio.current_time() - peer.started
            await peer.close()
    return bool(peer) and seconds * _COLD_START_FACTOR < server.config.startup_timeout_ms / 1000


async def _visit(server: Server, live: Live, seen: Observations) -> _Faults:
    async with plain_task_group() as tasks:
        connections = Connections(server, live, tasks)
        # The second way is slower, and says what went wrong.
        peer = await connections.another() or await connections.first(keep_spare=False)
        tools, pages = await read_list(peer, "tools/list", server.config.startup_timeout_ms / 1000)
        if pages.last.outcome in ("lost", "silence"):
            raise ServerFault(f"The server {pages.last.reply} while listing its tools.", pages.last.stderr)
        listed = {text_at(tool, "name") for tool in tools}
        faults = {}
        if absent := [name for tool in seen.tools if (name := text_at(tool, "name")) not in listed]:
            what = f"does not list {first_few([f'`{name}`' for name in absent], _NAMES_SHOWN)}"
            faults["tools/list"] = fault_of("list", what, f"{peer.stderr}\n{said(pages.last)}")
        session = Session(connections, connections.patience(_CALL_SECONDS), len(tools), peer)
        with suppress(Spent):
            await _use(session, seen, listed, faults)
        await session.close()
    return faults


async def _use(session: Session, seen: Observations, listed: set[str], faults: _Faults) -> None:
    """Some files are loaded only on demand, so each call that the sweep found is made once."""
    swept = seen.live.swept.tools if seen.live and seen.live.swept else {}
    for name, tool in swept.items():
        for operation, each in tool.behaviour.operations.items():
            if name in listed and each.calls and each.ending in ("success", "error"):
                attempt = await session.call(name, each.calls[-1])
                if complaint := _complaint(attempt.exchange):
                    faults[f"{name} {operation}"] = fault_of("call", "fails in a call", complaint, name)
    for exchange in await sample_features(
        await session.peer(), seen.resources, seen.prompts, session.seconds
    ):
        if complaint := _complaint(exchange):
            faults[f"{exchange.method} {exchange.params}"] = fault_of(
                "call", f"fails in `{exchange.method}`", complaint
            )


def _complaint(exchange: Exchange) -> str:
    """Other failures may be the stand-in's doing."""
    text = exchange.stderr if exchange.outcome == "lost" else "" if worked(exchange) else said(exchange)
    return text if LACKS_SOMETHING.search(text) else ""
