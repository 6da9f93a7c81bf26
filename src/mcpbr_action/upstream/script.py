"""What answers the server's requests in one task."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from mcpbr_action.upstream.by_hand import HandReply

if TYPE_CHECKING:
    from mcpbr_action.upstream.recordings.take import Take


@dataclass(frozen=True)
class Script:
    by_hand: Sequence[HandReply] = ()
    takes: "Sequence[Take] | None" = None
    """Its recordings. None where the stand-in makes replies up."""
    told: str = ""
    """What the agent is asked. An id or a time in it is not one that the server made."""
    is_open: Callable[[int], bool] = lambda index: True
    """Whether one of `by_hand` may answer now. A call's own do so only during that call."""
