"""Waiting for an image registry that limits how often it is asked."""

import re
from collections.abc import Awaitable, Callable, Sequence

import anyio

from mcpbr_action.sandbox.interface import BuildFailed
from mcpbr_action.util.errors import InfraError

# The engine passes on neither the status nor Retry-After, only these words.
_LIMITED = re.compile(r"toomanyrequests|too many requests|unexpected HTTP 429|error parsing HTTP 429", re.I)
_PAUSES = (2, 8, 30, 60, 120)


class Backoff:
    def __init__(self, say: Callable[[str], None], pauses: Sequence[float] = _PAUSES) -> None:
        self._say = say
        self._pauses = pauses
        self._waited_in_vain = False
        """A quota for hours has run out, so the run's other images are not waited for as well."""

    async def retry(self, attempt: Callable[[], Awaitable[None]]) -> None:
        pauses = iter(self._pauses)
        while True:
            try:
                return await attempt()
            except InfraError as error:
                if isinstance(error, BuildFailed) or not _LIMITED.search(str(error)):
                    raise
                if self._waited_in_vain or (pause := next(pauses, None)) is None:
                    self._waited_in_vain = True
                    raise InfraError(
                        "An image registry is limiting this machine's pulls; log in to it first, with "
                        "`docker login` or docker/login-action, or try again later.",
                        log=str(error),
                    ) from None
            self._say(f"An image registry is limiting pulls; trying again in {pause:g} s.")
            await anyio.sleep(pause)
