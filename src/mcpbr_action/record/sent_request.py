"""A request that a sealed server sent in a trial."""

from typing import Literal, Self

from pydantic import PrivateAttr

from mcpbr_action.record.base import Record

AnsweredBy = Literal["pack", "recording", "stand-in", "service"]


class SentRequest(Record):
    """Credentials are masked in all of it."""

    call: int | None = None
    """The index, among the server's calls, of the one that was running."""
    method: str
    url: str
    headers: dict[str, str] = {}
    """Those that sign in, or that choose the reply."""
    body: str = ""
    """Without its compression, and with the middle cut if it is long."""
    status: int
    answered_by: AnsweredBy | None
    """None if it needs recording."""
    hand_reply: int | None = None
    """If the pack answered: which of the scenario's `replies` and then the pack's, from 0."""
    _as_sent: dict[str, str] = PrivateAttr({})

    def remember(self, url: str, body: str) -> None:
        """With nothing masked or cut. They are never saved."""
        self._as_sent = {"url": url, "body": body}

    @property
    def unmasked(self) -> Self:
        """Compare against it, and never quote it."""
        return self.model_copy(update=self._as_sent)
