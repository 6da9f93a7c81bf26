"""The first request with a list of tools goes alone, so that the rest find it in the prompt cache.

An API can read a prefix from its cache only once a reply to it has begun. Trials that start together would
each pay to write it.
"""

import contextlib
import json
from collections.abc import AsyncIterator, Callable, Sequence

import anyio

from mcpbr_action.record.messages import ToolDefinition

# No API caches less than about a thousand tokens.
_SHORTEST_CACHED = 3_000
_LONGEST_WAIT = 20


class Warming:
    def __init__(self) -> None:
        self._warm: dict[tuple[str, int], anyio.Event] = {}

    @contextlib.asynccontextmanager
    async def in_turn(self, model: str, tools: Sequence[ToolDefinition]) -> AsyncIterator[Callable[[], None]]:
        """Call what it yields once the reply has begun."""
        prefix = json.dumps(tools)
        key, begun = (model, hash(prefix)), anyio.Event()
        if len(prefix) >= _SHORTEST_CACHED and (first := self._warm.setdefault(key, begun)) is not begun:
            with anyio.move_on_after(_LONGEST_WAIT):
                await first.wait()
        try:
            yield begun.set
        finally:
            begun.set()
