"""How long a caller waits for the model, over all its tries, and what the user sees meanwhile."""

import math
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import anyio

from mcpbr_action.model.backend import Transient
from mcpbr_action.util.concurrency import plain_task_group
from mcpbr_action.util.errors import ModelStalled

# With the agent's own time on top, this stays within three times its limit, or a minute if that is longer.
_TIME_LIMITS = 2
_LEAST_SECONDS = 40
# A model may think for long behind pings, so one try gets most of the time.
_SHARE_FOR_A_STALL = 2 / 3
_LONGEST_STALL = 900
_MOST_BETWEEN_NOTICES = 30

Result = TypeVar("Result")


def patience_for(time_limit: float) -> float:
    """The seconds that a trial with this limit waits for a reply."""
    return max(_TIME_LIMITS * time_limit, _LEAST_SECONDS)


class Notices:
    """Says that calls are waiting, in one line for all of them."""

    def __init__(self, say: Callable[[str], None]) -> None:
        self._say = say
        self._last = -math.inf

    def tell(self, line: str, interval: float) -> None:
        if anyio.current_time() - self._last >= interval:
            self._last = anyio.current_time()
            self._say(line)


class Wait:
    """The wait for one reply. `lost` of the caller's `patience` went on replies that never came."""

    def __init__(self, patience: float, lost: float, notices: Notices) -> None:
        self.cause = "It has not finished its reply."
        self._patience = patience
        self._notices = notices
        self._began = anyio.current_time() - lost
        self._whole = anyio.CancelScope(deadline=self._began + patience)
        self._stall = min(_SHARE_FOR_A_STALL * patience, _LONGEST_STALL)
        self._try = anyio.CancelScope()
        self._paused = False

    @property
    def seconds(self) -> float:
        return anyio.current_time() - self._began

    async def for_all(self, tries: Callable[[], Awaitable[Result]]) -> Result:
        async with plain_task_group() as meanwhile:
            meanwhile.start_soon(self._keep_telling)
            with self._whole:
                result = await tries()
                meanwhile.cancel_scope.cancel()
                return result
            meanwhile.cancel_scope.cancel()
        raise ModelStalled(f"Gave up on the model after waiting {self._patience:.0f} s. {self.cause}")

    async def for_one(self, attempt: Awaitable[Result]) -> Result:
        """Raises Transient if nothing is `heard` for too long. Pings do not count."""
        self._try = anyio.CancelScope()
        self.heard()
        with self._try:
            return await attempt
        raise Transient(f"The model's reply stalled for {self._stall:.0f} s.", cut_off=True)

    def heard(self) -> None:
        self._try.deadline = anyio.current_time() + self._stall

    @contextmanager
    def paused(self) -> Iterator[None]:
        """For time that goes on our own account, and not the model's."""
        since, self._whole.deadline, self._paused = anyio.current_time(), math.inf, True
        try:
            yield
        finally:
            self._began += anyio.current_time() - since
            self._whole.deadline, self._paused = self._began + self._patience, False

    async def _keep_telling(self) -> None:
        interval = min(self._patience / 4, _MOST_BETWEEN_NOTICES)
        while True:
            await anyio.sleep(interval)
            if not self._paused:
                waited = f"{self.seconds:.0f} s of at most {self._patience:.0f}"
                self._notices.tell(f"Waiting for the model, {waited}. {self.cause}", interval)
