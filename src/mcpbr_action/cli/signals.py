"""Work that must clean up after itself when the command is stopped."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

import click

Result = TypeVar("Result")


def run_until_signalled(work: Callable[[], Awaitable[Result]]) -> Result:
    """SIGINT and SIGTERM cancel `work`, and then raise click.Abort."""
    import anyio

    from mcpbr_action.util.concurrency import run_with_signals

    async def unless_interrupted(interruption: anyio.CancelScope) -> Result:
        with interruption:
            return await work()
        raise click.Abort

    return run_with_signals(unless_interrupted)
