"""Work that must clean up after itself when the command is stopped."""

import signal
from collections.abc import Awaitable, Callable
from typing import TypeVar

import anyio
import click

from mcpbr_action.util.concurrency import plain_task_group

Result = TypeVar("Result")


def run_until_signalled(work: Callable[[], Awaitable[Result]]) -> Result:
    """SIGINT and SIGTERM cancel `work`, and then raise click.Abort."""

    async def guarded() -> Result:
        with anyio.open_signal_receiver(signal.SIGINT, signal.SIGTERM) as signals:
            async with plain_task_group() as group:

                async def watch() -> None:
                    await anext(signals)
                    group.cancel_scope.cancel()

                group.start_soon(watch)
                result = await work()
                group.cancel_scope.cancel()
                return result
        raise click.Abort

    return anyio.run(guarded)
