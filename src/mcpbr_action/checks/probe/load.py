"""A short, bounded load on the read-only tools, when nothing else is running."""

import anyio

from mcpbr_action.checks.observations import Burst, Live, Load, ResourceUse
from mcpbr_action.checks.outcomes import worked
from mcpbr_action.checks.probe.calls import Caller
from mcpbr_action.checks.thresholds import (
    LARGEST_POOL,
    LEAK_BYTES_A_CALL,
    NARROW,
    QUEUE_SECONDS,
    WIDE,
    stalls,
)
from mcpbr_action.util.concurrency import plain_task_group
from mcpbr_action.util.json_data import Json

_WIDEST = 64
_MAX_TOOLS = 8
_BUDGET_SECONDS = 8
_SLOWEST_SECONDS = 2
_LARGEST_BYTES = 100_000
_BATCH = 12
_BATCH_SECONDS = 0.2
_LATENCY_CALLS = 100
_FEWER_CALLS = 25
_SAMPLES = 8
_STALL_WAIT_SECONDS = 2
_LEAK_SECONDS = 7
_LEAK_CALLS = 4_000
_SETTLE_SECONDS = 1.5
_ENOUGH_MEMORY = 160 * 2**20
_ENOUGH_HANDLES = 60


async def put_load(caller: Caller, live: Live, read_only: set[str]) -> None:
    quickest: dict[str, float] = {}
    for call in live.calls:
        exchange = call.exchange
        usual = call.purpose in ("valid", "repeat")
        unfit = usual and (exchange.size > _LARGEST_BYTES or (exchange.succeeded and not worked(exchange)))
        if call.changes or unfit or exchange.outcome in ("lost", "silence"):
            read_only = read_only - {call.tool}
        elif usual and exchange.succeeded:
            quickest[call.tool] = min(exchange.seconds, quickest.get(call.tool, _SLOWEST_SECONDS))
    names = sorted(name for name in read_only if quickest.get(name, _SLOWEST_SECONDS) < _SLOWEST_SECONDS)
    # Only a slow tool shows a queue, so the slowest always has a place.
    slowest = sorted(names, key=quickest.__getitem__)[-1:]
    deadline = anyio.current_time() + _BUDGET_SECONDS
    for name in list(dict.fromkeys(names[: _MAX_TOOLS - 1] + slowest)):
        if anyio.current_time() > deadline or not await caller.ready():
            return
        live.loads.append(load := Load(tool=name))
        await _Loader(caller, load, caller.working[name]).run(thorough=len(live.loads) == 1)


class _Loader:
    def __init__(self, caller: Caller, load: Load, arguments: Json) -> None:
        self._caller = caller
        self._load = load
        self._arguments = arguments

    async def run(self, *, thorough: bool) -> None:
        load = self._load
        await self._look_for_leaks()
        await self._let_settle()
        if load.failure is None:
            await self._in_turn((_LATENCY_CALLS if thorough else _FEWER_CALLS) - len(load.latencies))
        await self._wait_for_another_stall()
        if load.failure:
            return
        slow = min(load.latencies) >= QUEUE_SECONDS
        for width in (NARROW, WIDE, _WIDEST) if thorough else (NARROW, WIDE):
            burst = await self._at_once(width)
            queued = slow and not burst.failure and burst.finished[-1] > 2 * min(load.latencies)
            if queued and width == NARROW:
                await self._at_once(width)  # Once may be chance.
            if burst.failure or queued or burst.finished[-1] > 2 * min(load.latencies) + _BATCH_SECONDS:
                return

    async def _wait_for_another_stall(self) -> None:
        """Once may be chance."""
        load, deadline = self._load, anyio.current_time() + _STALL_WAIT_SECONDS
        for _ in range(_LATENCY_CALLS):
            if load.failure or len(stalls(load.latencies)) != 1 or anyio.current_time() > deadline:
                return
            await self._in_turn(1)

    async def _look_for_leaks(self) -> None:
        """Go on only while every batch leaves the server holding more."""
        uses, deadline, batch = self._load.resource_use, anyio.current_time() + _LEAK_SECONDS, _BATCH
        await self._measure()
        while True:
            await self._in_turn(batch)
            if self._load.failure or not await self._measure() or len(uses) < 2:
                return
            first, before, now = uses[0], uses[-2], uses[-1]
            grown = now.memory - before.memory >= LEAK_BYTES_A_CALL * (now.calls - before.calls)
            enough = (
                now.memory - first.memory > _ENOUGH_MEMORY or now.handles - first.handles > _ENOUGH_HANDLES
            )
            if not (grown or now.handles > before.handles) or (enough and len(uses) > 3):
                return
            if now.calls > _LEAK_CALLS or anyio.current_time() > deadline:
                return
            # A large leak shows in few calls, and must not be fed.
            each = max(1, (now.memory - before.memory) // (now.calls - before.calls))
            batch = max(1, min(2 * batch, _ENOUGH_MEMORY // 5 // each)) if grown else _BATCH

    async def _let_settle(self) -> None:
        """A timer or a lingering connection goes by itself, and is no leak."""
        uses = self._load.resource_use
        if uses and uses[-1].handles - uses[0].handles > LARGEST_POOL:
            await anyio.sleep(_SETTLE_SECONDS)
            if await self._measure():
                settled = uses.pop()
                uses[-1].handles = settled.handles

    async def _measure(self) -> bool:
        around = self._caller.peer.instance.surroundings
        if around is None or not (family := await around.processes()):
            return False
        self._load.resource_use.append(
            ResourceUse(
                calls=len(self._load.latencies),
                memory=sum(each.memory for each in family),
                processor_seconds=sum(each.processor_seconds for each in family),
                handles=sum(each.descriptors + each.threads for each in family),
            )
        )
        return True

    async def _in_turn(self, count: int) -> None:
        deadline = anyio.current_time() + _BATCH_SECONDS
        for _ in range(count):
            exchange = await self._caller.request(self._load.tool, self._arguments)
            if not worked(exchange):
                self._load.failure = exchange
                return
            self._load.latencies.append(exchange.seconds)
            if len(self._load.samples) < _SAMPLES and exchange.size <= _LARGEST_BYTES:
                self._load.samples.append(exchange)
            if anyio.current_time() > deadline:
                return

    async def _at_once(self, width: int) -> Burst:
        burst, began = Burst(width=width, finished=[]), anyio.current_time()

        async def one() -> None:
            exchange = await self._caller.request(self._load.tool, self._arguments)
            if worked(exchange):
                burst.finished.append(anyio.current_time() - began)
            else:
                burst.failure = burst.failure or exchange

        async with plain_task_group() as tasks:
            for _ in range(width):
                tasks.start_soon(one)
        self._load.bursts.append(burst)
        return burst
