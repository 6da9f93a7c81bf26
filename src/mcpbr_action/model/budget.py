"""A spending limit that holds with many calls in flight."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio

from mcpbr_action.util.errors import BudgetSpent


class Budget:
    def __init__(self, limit: float) -> None:
        self.limit = limit
        self.spent = 0.0
        self._holds: list[float] = []
        self._released = anyio.Event()

    @property
    def left(self) -> float:
        return self.limit - self.spent

    @asynccontextmanager
    async def hold(self, least: float, most: float) -> AsyncIterator[float]:
        """Set aside `most` for one call. Near the limit, calls go one at a time with what is left."""
        while self._holds and most > self.left - sum(self._holds):
            await self._released.wait()
        if least > self.left:
            raise BudgetSpent(
                f"The budget of ${round(self.limit, 4):g} is spent; raise `budget`, or run fewer tasks."
            )
        granted = min(most, self.left)
        self._holds.append(granted)
        try:
            yield granted
        finally:
            self._holds.remove(granted)
            self._released.set()
            self._released = anyio.Event()
