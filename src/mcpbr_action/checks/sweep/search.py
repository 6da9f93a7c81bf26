"""Finds arguments that a tool takes, and replies on which it succeeds."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, combinations, islice
from typing import Any

from mcpbr_action.checks.outcomes import said
from mcpbr_action.checks.schemas import mismatch
from mcpbr_action.checks.sweep.causes import Causes, route
from mcpbr_action.checks.sweep.markers import MANNERS, Markers, plain_values, replaced
from mcpbr_action.checks.sweep.mending import Mender
from mcpbr_action.checks.sweep.noise import quiet
from mcpbr_action.checks.sweep.operations import asks_for, operation_reads
from mcpbr_action.checks.sweep.replies import STYLES, Replies
from mcpbr_action.checks.sweep.session import Attempt, Session
from mcpbr_action.checks.words import meaning, split
from mcpbr_action.util.json_data import Json, compact_json, digest, mapping_at, text_at
from mcpbr_action.util.secrets import MASK

_MENDINGS = 14
_SINGLES, _PAIRS = 20, 15
_MOST_TOLD = 4
_MOST_WORDS = 8
_CRASHES = 2
_SAME_COMPLAINTS = 2


@dataclass(frozen=True)
class Found:
    attempt: Attempt
    replies: Replies
    lacking: bool = False
    """It gave none of the structured content that it promises, which another reply may cure."""

    @property
    def arguments(self) -> Json:
        return self.attempt.arguments

    @property
    def got_through(self) -> bool:
        """The tool took the arguments."""
        return bool(self.attempt.requests) or self.attempt.worked

    @property
    def rank(self) -> tuple[bool, ...]:
        attempt = self.attempt
        success, sent = attempt.ending == "success", bool(attempt.requests)
        return attempt.worked, success, sent, attempt.ending == "error", not self.lacking

    def is_as_good_as(self, other: "Found") -> bool:
        return self.rank[:-1] >= other.rank[:-1] and bool(self.attempt.requests) >= bool(
            other.attempt.requests
        )


class ReplySearch(ABC):
    """For the sweep, and for trials with `upstream: stand-in`."""

    def __init__(self, tool: Json) -> None:
        self.name = text_at(tool, "name")
        self.tool = tool

    async def settle(self, arguments: Json, first: Replies | None = None, *, patiently: bool = True) -> Found:
        """Try replies until the tool works. Unless it is done `patiently`, only the first is mended."""
        best: Found | None = None
        furthest = 0
        others = [Replies(style) for style in STYLES if not first or style != first.style]
        for replies in [first, *(others if patiently else ())] if first else others:
            mender, complaints = Mender(self._words, arguments), []
            for mendings in range(_MENDINGS):
                attempt = await self._call(arguments, replies)
                promised = attempt.worked and attempt.requests and "outputSchema" in self.tool
                found = Found(
                    attempt, replies, bool(promised and not attempt.exchange.result.get("structuredContent"))
                )
                # Of two failures, the one that came further says more.
                if best is None or (found.rank, mendings) > (best.rank, furthest):
                    best, furthest = found, mendings
                if found.lacking:
                    break
                if attempt.worked or not attempt.requests or self._gives_up:
                    return best
                complaints.append((route(attempt.requests[-1]), quiet(said(attempt.exchange))))
                repeats = complaints.count(complaints[-1]) - 1
                mended = mender.mend(replies, attempt, stubborn=repeats > 0)
                if repeats >= _SAME_COMPLAINTS or mended is replies or replies.style == "text":
                    break
                replies = mended
        assert best
        return best

    @property
    def _words(self) -> list[str]:
        """What its replies may be about."""
        declared = mapping_at(mapping_at(self.tool, "outputSchema"), "properties")
        about = meaning(text_at(self.tool, "description"))[1:4]
        return list(dict.fromkeys([*split(self.name)[::-1], *declared, *about]))[:_MOST_WORDS]

    @property
    @abstractmethod
    def _gives_up(self) -> bool: ...

    @abstractmethod
    async def _call(self, arguments: Json, replies: Replies) -> Attempt: ...


class Search(ReplySearch):
    def __init__(
        self, session: Session, tool: Json, operation: str, given: Json | None, before: list[Json]
    ) -> None:
        """`tool` is narrowed to `operation`. `given` is from `checks.call`, `before` from the reference."""
        super().__init__(tool)
        self.operation = operation
        self.reads = operation_reads(operation, tool)
        self.markers = Markers(tool)
        self.tried: list[Attempt] = []
        """The first few calls that did not work."""
        self.bare: Attempt | None = None
        """The best call with no optional argument."""
        self.whole: Attempt | None = None
        """The call with all of them."""
        self.last: Attempt | None = None
        """If no call got through, this one had all of them."""
        self.causes = Causes()
        self._session = session
        self._given = given
        self._hinted = Markers(tool, "hinted")
        # A secret that was masked cannot be sent again.
        self._before = [each for each in before if MASK not in compact_json(each)]
        self._crashes = 0

    async def least(self) -> Found:
        """The call with the fewest arguments that gets through, or else the best."""
        best: Found | None = None
        seen = set()
        for arguments in chain(self._required(), self._with_optional()):
            if (key := digest(arguments)) not in seen:
                seen.add(key)
                found = await self.settle(arguments)
                best = found if best is None or found.rank > best.rank else best
                if best is found and arguments.keys() <= {*self.markers.required}:
                    self.bare = found.attempt
                if (found.got_through and not self._may_have_missed_its_file(found)) or self._gives_up:
                    break
        assert best
        return best

    async def fullest(self, least: Found) -> Found:
        """With as many optional arguments as it takes together."""
        names = [name for name in self.markers.optional if name not in least.arguments]
        grown = {name: self.markers.value(name) for name in self.markers.required}
        lean = self.markers.least()
        grown = {
            name: each for name, each in grown.items() if lean[name] == least.arguments.get(name) != each
        }
        if not (names or grown) or not least.got_through or self._gives_up:
            return least
        everything = least.arguments | grown | {name: self.values(name)[0] for name in names}
        found = await self.settle(everything, least.replies, patiently=least.attempt.worked)
        self.whole = found.attempt
        if found.is_as_good_as(least):
            return found
        best = least
        for name in [*grown, *names] if least.attempt.requests else ():
            for value in [grown[name]] if name in grown else self.values(name):
                if self._gives_up:
                    return best
                found = await self.settle(best.arguments | {name: value}, best.replies, patiently=False)
                if found.is_as_good_as(least):
                    best = found
                    break
        return best

    def values(self, name: str) -> list[Any]:
        """For an optional argument, the best first."""
        made = [self.markers.value(name), self.markers.value(name, whole=False)]
        made.append(self._hinted.value(name, whole=False))
        old = next((each[name] for each in self._before[::-1] if name in each), None)
        if old is not None and old != made[0] and self._fits(self.markers.least() | {name: old}):
            nested = isinstance(old, dict) and isinstance(made[0], dict)
            made = [replaced(made[0], dict(plain_values(old))) if nested else old, old, *made]
        return list({digest(each): each for each in made}.values())

    @property
    def _gives_up(self) -> bool:
        return self._crashes >= _CRASHES

    async def _call(self, arguments: Json, replies: Replies) -> Attempt:
        attempt = await self._session.call(self.name, arguments, replies)
        if attempt.ending == "crash" and not self._crashes:
            # What an earlier call left running may have ended the server.
            self._crashes += 1
            self.tried.append(attempt)
            attempt = await self._session.call(self.name, arguments, replies)
        if attempt.requests and attempt.ending in ("success", "error") and not self.causes.own(attempt):
            # A request that only happened to come must not steer the search.
            self.causes.learn(attempt, await self._session.call(self.name, arguments, replies))
            if not self.causes.own(attempt):
                self.causes.once |= {*map(route, attempt.requests)}
                attempt = Attempt(arguments, attempt.exchange)
        self.last = attempt
        self._crashes += {"crash": 1, "hang": _CRASHES}.get(attempt.ending, 0)
        if not attempt.worked and (len(self.tried) < _MENDINGS or attempt.ending in ("crash", "hang")):
            self.tried.append(attempt)
        return attempt

    def _may_have_missed_its_file(self, found: Found) -> bool:
        """A tool that uploads may report a missing file as a success, and send nothing."""
        hinted = self._hinted.least()
        names_a_file = "{workdir}" in compact_json(hinted) and found.arguments != hinted
        return not found.attempt.requests and names_a_file and "upload" in self.name.lower()

    def _fits(self, arguments: Json) -> bool:
        known = not self.markers.properties or arguments.keys() <= self.markers.properties.keys()
        return known and mismatch(arguments, mapping_at(self.tool, "inputSchema")) is None

    def _required(self) -> Iterator[Json]:
        if self._given and asks_for(self.operation, self._given):
            yield self._given
        usual = self.markers.least()
        for old in self._before[:1]:
            kept = {name: old.get(name, value) for name, value in usual.items()}
            if kept != usual and self._fits(kept):
                yield kept
        yield usual
        yield from (Markers(self.tool, manner).least() for manner in MANNERS[1:])

    def _as_told(self, complaint: str) -> Iterator[Json]:
        """Each time, with the first argument that the last complaint names."""
        arguments = self.markers.least()
        for _ in range(_MOST_TOLD):
            if not (
                named := [
                    word
                    for word in re.findall(r"\w+", complaint)
                    if word in self.markers.optional and word not in arguments
                ]
            ):
                return
            yield (arguments := arguments | {named[0]: self.markers.value(named[0], whole=False)})
            complaint = said(self.last.exchange)[:2000] if self.last else ""

    def _with_optional(self) -> Iterator[Json]:
        """For a tool that wants "one of". Those that its complaints name come first."""
        yield from filter(self._fits, self._before[:1])
        complaints = " ".join(said(each.exchange)[:2000] for each in self.tried)
        yield from self._as_told(said(self.tried[0].exchange) if self.tried else "")
        names = sorted(self.markers.optional, key=lambda name: name not in complaints)[:_SINGLES]
        usual, hinted = self.markers.least(), self._hinted.least()
        yield {name: self.markers.value(name) for name in self.markers.required}
        yield from (usual | {name: self.markers.value(name, whole=False)} for name in names)
        for group in (*islice(combinations(names, 2), _PAIRS), names):
            yield usual | {name: self.markers.value(name, whole=False) for name in group}
        yield from (hinted | {name: self._hinted.value(name, whole=False)} for name in names[:5])
        yield hinted | {name: self._hinted.value(name, whole=False) for name in names}
