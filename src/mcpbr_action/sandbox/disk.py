"""Room for the next image. Only images that this run pulled are ever removed."""

import contextlib
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable, Iterator

import anyio

from mcpbr_action.util.errors import InfraError

GB = 10**9
_LEAST_FREE = GB
_ASSUMED_IMAGE = GB
# Trials that each hold one image and wait for another would otherwise wait for ever.
_PATIENCE_SECONDS = 1800


class Disk:
    def __init__(
        self,
        free: Callable[[], Awaitable[int | None]],
        remove: Callable[[str], Awaitable[None]],
        keep_free: int,
        indispensable: str = "",
    ) -> None:
        self._free = free
        self._remove = remove
        self._keep_free = keep_free
        self._indispensable = indispensable
        self._largest = _ASSUMED_IMAGE
        self._pulled: dict[Hashable, bool] = {}
        """Whether each has been used yet, least recently first."""
        self._users: Counter[Hashable] = Counter()
        self._released = anyio.Event()
        self._one_pull = anyio.Lock()

    @contextlib.contextmanager
    def using(self, image: Hashable) -> Iterator[None]:
        self._users[image] += 1
        try:
            yield
        finally:
            self._users[image] -= 1
            if self._pulled.pop(image, None) is not None:
                self._pulled[image] = True
                self._released.set()

    @contextlib.asynccontextmanager
    async def room_for(self, name: str) -> AsyncIterator[None]:
        """One pull at a time, so that what is measured is what it gets."""
        async with self._one_pull:
            await self._make_room(name)
            yield

    def pulled(self, name: str, size: int) -> None:
        if name != self._indispensable:
            self._pulled[name] = False
            self._largest = max(self._largest, size)

    async def _make_room(self, name: str) -> None:
        while (free := await self._free()) is not None and free < self._largest + self._keep_free:
            short = free < self._largest + _LEAST_FREE
            idle = [image for image in self._pulled if not self._users[image]]
            # One that was fetched ahead goes only if nothing else will do.
            spare = [image for image in idle if self._pulled[image]] or (
                idle if short and idle == list(self._pulled) else []
            )
            if spare:
                del self._pulled[spare[0]]
                await self._remove(str(spare[0]))
            elif not short:
                return
            elif not (self._pulled and await self._until_released()):
                raise InfraError(
                    f"The engine's disk has {free / GB:.1f} GB free, too little to pull {name}; "
                    "free some, or use a runner with more."
                )

    async def _until_released(self) -> bool:
        self._released = anyio.Event()
        with anyio.move_on_after(_PATIENCE_SECONDS):
            await self._released.wait()
        return self._released.is_set()
