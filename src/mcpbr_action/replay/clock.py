"""The agent's time."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import anyio


class Clock:
    """Cancels `scope` when the time is up. Time lost to the model's service is not the agent's."""

    def __init__(self, limit: float) -> None:
        self._began = anyio.current_time()
        self._limit = limit
        self._holds = 0
        self.scope = anyio.CancelScope(deadline=self._began + limit)

    @property
    def elapsed(self) -> float:
        return anyio.current_time() - self._began

    def refund(self, seconds: float) -> None:
        self._began += seconds

    def set(self, elapsed: float) -> None:
        self._began = anyio.current_time() - elapsed
        self._arm()

    def _arm(self) -> None:
        self.scope.deadline = math.inf if self._holds else self._began + self._limit

    @contextmanager
    def held(self) -> Iterator[None]:
        """Put off cancellation until it is known whether this stretch will be refunded."""
        self._holds += 1
        self._arm()
        try:
            yield
        finally:
            self._holds -= 1
            self._arm()
