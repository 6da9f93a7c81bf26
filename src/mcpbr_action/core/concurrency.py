"""Task groups for code that expects one failure, not a group of them."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio
from anyio.abc import TaskGroup

from mcpbr_action.core.errors import sole_cause


@asynccontextmanager
async def plain_task_group() -> AsyncIterator[TaskGroup]:
    try:
        async with anyio.create_task_group() as group:
            yield group
    except BaseExceptionGroup as failures:
        cause = sole_cause(failures)
        raise cause from cause.__cause__
