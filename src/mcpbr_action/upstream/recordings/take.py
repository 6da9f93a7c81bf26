"""The traffic of one start of a server, in order."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from mcpbr_action.upstream.interface import Reply, Request
from mcpbr_action.upstream.recordings.form import Form, form_of


@dataclass(frozen=True)
class Entry:
    request: Request
    reply: Reply
    at: datetime | None
    seconds: float = 0


class Take:
    """All trials share it, so it holds nothing of any one of them."""

    def __init__(self, entries: Sequence[Entry], *, ours: bool = True) -> None:
        self.entries = entries
        self.ours = ours
        """`record` made it, so its requests are the server's own, headers and all."""
        self._changing: dict[str, frozenset[int]] = {}
        self._first_told: dict[str, int] = {}

    @cached_property
    def fingerprint(self) -> str:
        whole = hashlib.sha256()
        for entry in self.entries:
            request, reply = entry.request, entry.reply
            headers = sorted(request.headers.items()), sorted(reply.headers.items())
            whole.update(
                ascii((request.method, request.url, request.body, reply.status, reply.body, headers)).encode()
            )
        return whole.hexdigest()[:16]

    @cached_property
    def forms(self) -> list[Form]:
        return [form_of(entry.request) for entry in self.entries]

    @cached_property
    def by_outline(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for index, form in enumerate(self.forms):
            found.setdefault(form.outline, []).append(index)
        return found

    @cached_property
    def writes(self) -> list[int]:
        return [index for index, form in enumerate(self.forms) if form.writes and self._took_effect(index)]

    def writes_that_change(self, index: int) -> frozenset[int]:
        """Those to what the entry reads, or to a part of it. Adding to a list changes none of its items."""
        place = self.forms[index].place
        if place not in self._changing:
            self._changing[place] = frozenset(
                write
                for write in self.writes
                if (other := self.forms[write].place).startswith(place)
                or (place.startswith(other) and self.entries[write].request.method != "POST")
            )
        return self._changing[place]

    def first_told(self, value: str) -> int:
        """The first entry whose reply holds it, or one past the last."""
        if value not in self._first_told:
            sought = plain(value)
            holding = (index for index, text in enumerate(self._replies) if sought in text)
            self._first_told[value] = next(holding, len(self.entries))
        return self._first_told[value]

    def _took_effect(self, index: int) -> bool:
        return self.entries[index].reply.status < 400

    @cached_property
    def _replies(self) -> list[str]:
        return [
            plain(f"{entry.reply.headers} {entry.reply.body.decode('latin-1')}") for entry in self.entries
        ]


def plain(text: str) -> str:
    """An id is the same with and without its dashes."""
    return text.replace("-", "").lower()
