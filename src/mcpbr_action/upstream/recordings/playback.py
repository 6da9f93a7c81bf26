"""Answers one start of a server from recordings, from their beginning."""

from bisect import bisect, insort
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from mcpbr_action.upstream.interface import Reply, Request
from mcpbr_action.upstream.recordings.credentials import chooses_the_reply, signs_in
from mcpbr_action.upstream.recordings.form import ID, Form, form_of
from mcpbr_action.upstream.recordings.take import Take, plain
from mcpbr_action.upstream.recordings.times import day_of, moved_with_the_clock

# Each HTTP library has its own choice of these.
_USUALLY_ACCEPTED = {"", "*/*", "application/json", "text/plain"}


class Playback:
    """Every take hears each request. The first that has a reply to it answers."""

    def __init__(self, takes: Sequence[Take], hide: Callable[[str], str] = str) -> None:
        self._players = [_Player(take) for take in takes]
        self._hide = hide
        self._told = ""

    def tell(self, text: str) -> None:
        """What the server has been given. An id or a time in it is not its own, and must be exact."""
        self._told += f"\n{plain(text)}"

    def answer(self, request: Request, now: datetime | None = None) -> Reply | None:
        form, now = form_of(request, self._hide), now or datetime.now(UTC)
        replies = [player.answer(request, form, self._told, now) for player in self._players]
        if form.writes and any(replies):
            # One that lacks this write knows nothing of what follows from it.
            for player, reply in zip(self._players, replies, strict=True):
                if reply is None:
                    player.missed.append(form.place)
        return next(filter(None, replies), None)


class _Player:
    def __init__(self, take: Take) -> None:
        self._take = take
        self._used: set[int] = set()
        self._written: list[int] = []
        self._fresh: dict[str, str] = {}
        """By each recorded id that the server made, the one that it has made in its place."""
        self.missed: list[str] = []
        """The places of the writes that only another take had."""

    def answer(self, request: Request, form: Form, told: str, now: datetime) -> Reply | None:
        if any(place.startswith(form.place) for place in self.missed):
            return None
        candidates = self._take.by_outline.get(form.outline, [])
        if form.writes:
            candidates = [index for index in candidates if index not in self._used]
        for index in sorted(candidates, key=lambda index: self._rank(index, request, form)):
            fresh = self._fresh_ids(index, form, told, now)
            if fresh is not None and self._has_the_headers(index, request) and self._is_current(index):
                self._fresh |= fresh
                self._used.add(index)
                if form.writes and self._take.entries[index].reply.status < 400:
                    insort(self._written, index)
                return self._with_fresh_ids(self._take.entries[index].reply)
        return None

    def _rank(self, index: int, request: Request, form: Form) -> tuple[int, ...]:
        """The nearest to the writes so far, in order. When all are used, the last is repeated."""
        made = bisect(self._written, index)
        apart = 0 if form.writes else bisect(self._take.writes, index) + len(self._written) - 2 * made
        other_type = self._take.entries[index].request.headers.get("accept") != request.headers.get("accept")
        used = index in self._used
        return other_type, apart, used, -index if used else index

    def _is_current(self, index: int) -> bool:
        """A read would otherwise show a change that was not made, or miss one that was."""
        if self._take.forms[index].writes:
            return True
        return all((write < index) == (write in self._used) for write in self._take.writes_that_change(index))

    def _has_the_headers(self, index: int, request: Request) -> bool:
        recorded, given = self._take.entries[index].request.headers, request.headers
        if not self._take.ours:
            return all(
                recorded[name] == given[name] for name in recorded.keys() & given if chooses_the_reply(name)
            )
        if _formats(self._take.entries[index].request) != _formats(request):
            return False
        return all(
            recorded.get(name) == given.get(name) for name in (*recorded, *given) if chooses_the_reply(name)
        ) and (any(map(signs_in, given)) or not any(map(signs_in, recorded)))

    def _fresh_ids(self, index: int, form: Form, told: str, now: datetime) -> dict[str, str] | None:
        """The pairs of ids with which the entry is this request. None if it is another."""
        take = self._take
        fresh: dict[str, str] = {}
        entry = take.entries[index]
        for number, (then, given) in enumerate(zip(take.forms[index].values, form.values, strict=True)):
            if given in (then, self._fresh.get(then)):
                continue
            if plain(then) in told or plain(given) in told or take.first_told(then) < index:
                return None
            if not ID.fullmatch(then):
                was_given = any(plain(day) in told for day in map(day_of, (then, given)) if day)
                if was_given or not (entry.at and moved_with_the_clock(then, given, (entry.at, now))):
                    return None
            elif self._can_be_fresh(given, in_a_path=number < form.in_the_path, method=entry.request.method):
                # A repeated read has a new id each time, but what a write has named keeps its name.
                if fresh.setdefault(then, given) != given or (
                    then in self._fresh and index not in self._used
                ):
                    return None
            else:
                return None
        return fresh

    def _can_be_fresh(self, given: str, *, in_a_path: bool, method: str) -> bool:
        if not ID.fullmatch(given) or (in_a_path and method not in ("PUT", "POST")):
            return False
        return self._take.first_told(given) == len(self._take.entries)

    def _with_fresh_ids(self, reply: Reply) -> Reply:
        if not self._fresh:
            return reply

        def swapped(text: str) -> str:
            return ID.sub(lambda found: self._fresh.get(found[0], found[0]), text)

        headers = {name: swapped(value) for name, value in reply.headers.items()}
        return replace(reply, body=swapped(reply.body.decode("latin-1")).encode("latin-1"), headers=headers)


def _formats(request: Request) -> tuple[set[str], set[str]]:
    """That of its body, and any unusual ones that it asks for, as GitHub's API is asked for a diff."""
    sent, wanted = (
        {each.partition(";")[0].strip().lower() for each in request.headers.get(name, "").split(",")}
        for name in ("content-type", "accept")
    )
    return sent if request.body else set(), wanted - _USUALLY_ACCEPTED
