"""Small tools for code that many trials run at once."""

import asyncio
import copy
import signal
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Generic, TypeVar

import anyio
from anyio.abc import TaskGroup

from mcpbr_action.util.errors import InfraError, McpbrError, sole_cause

Result = TypeVar("Result")


class Once(Generic[Result]):
    """Work that is done once for each key. A `lasting` failure is remembered; any other is tried again."""

    def __init__(self, lasting: type[McpbrError]) -> None:
        self._lasting = lasting
        self._locks: dict[Hashable, anyio.Lock] = defaultdict(anyio.Lock)
        self._done: dict[Hashable, Result | McpbrError] = {}

    def forget(self, key: Hashable) -> None:
        self._done.pop(key, None)

    async def get(self, key: Hashable, work: Callable[[], Awaitable[Result]]) -> Result:
        async with self._locks[key]:
            if key not in self._done:
                try:
                    self._done[key] = await work()
                except self._lasting as failure:
                    self._done[key] = failure
            done = self._done[key]
        if isinstance(done, McpbrError):
            raise copy.copy(done)
        return done


class Held(Generic[Result]):
    """A context that is entered and left by a task of its own, so that nobody has to wait for either."""

    def __init__(self, context: AbstractAsyncContextManager[Result]) -> None:
        self._scope = anyio.CancelScope()
        self._entered = anyio.Event()
        self._outcome: Result | Exception = InfraError("It was given up before it was ready.")
        self._task = asyncio.create_task(self._hold(context))

    @property
    def is_gone(self) -> bool:
        return self._task.done()

    async def value(self) -> Result:
        await self._entered.wait()
        if isinstance(self._outcome, Exception):
            raise self._outcome
        return self._outcome

    def release(self) -> None:
        self._scope.cancel()

    async def gone(self) -> None:
        await asyncio.wait([self._task])

    async def _hold(self, context: AbstractAsyncContextManager[Result]) -> None:
        try:
            with self._scope:
                async with context as self._outcome:
                    self._entered.set()
                    await anyio.sleep_forever()
        except Exception as failure:
            self._outcome = failure
        self._entered.set()


@asynccontextmanager
async def plain_task_group() -> AsyncIterator[TaskGroup]:
    """A task group that raises one failure, not a group of them."""
    try:
        async with anyio.create_task_group() as group:
            yield group
    except BaseExceptionGroup as failures:
        cause = sole_cause(failures)
        raise cause from cause.__cause__


async def with_grace(work: Callable[[], Awaitable[None]], seconds: float) -> None:
    """Do `work`, which goes on for `seconds` if the caller is cancelled, or already was."""
    scope, done = anyio.CancelScope(shield=True), anyio.Event()

    async def shielded() -> None:
        with scope:
            await work()
        done.set()

    async with plain_task_group() as group:
        group.start_soon(shielded)
        try:
            await done.wait()
        finally:
            scope.deadline = anyio.current_time() + seconds


def run_with_signals(work: Callable[[anyio.CancelScope], Awaitable[Result]]) -> Result:
    """Run `work` in a new event loop. SIGINT and SIGTERM cancel the scope that it is given."""

    async def main() -> Result:
        interruption = anyio.CancelScope()
        # The receiver stays open to the end, so that a second signal cannot cut the clean-up short.
        with anyio.open_signal_receiver(signal.SIGINT, signal.SIGTERM) as signals:

            async def watch() -> None:
                async for _ in signals:
                    interruption.cancel()

            async with plain_task_group() as background:
                background.start_soon(watch)
                result = await work(interruption)
                background.cancel_scope.cancel()
        return result

    return anyio.run(main)
