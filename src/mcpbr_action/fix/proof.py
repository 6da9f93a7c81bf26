"""Which trials the candidates get. Whoever plays them is passed in, so a simulation can stand in."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from mcpbr_action.fix import decision
from mcpbr_action.fix.result import Candidate, Pair, Ruling
from mcpbr_action.fix.wording import Edit
from mcpbr_action.record.trial import Tally
from mcpbr_action.util.json_data import digest

FIRST_LOOK = 3
"""Trials of each neighbour, with the new wording alone."""
CLOSER_LOOK, MOST_CLOSER_LOOKS = 6, 4
"""Trials of each wording for one that seemed to fall. That is repeated for as long as it is behind."""
_UNFINISHED = "It did well, but was not tried on the other scenarios."


class Attempt(NamedTuple):
    scenario: str
    edits: Sequence[Edit]
    """Empty for the present wording."""


Play = Callable[[Sequence[Attempt]], Awaitable[Sequence[bool | None]]]
"""A fresh trial for each: whether it passed, or None if it has no score."""


class Neighbour(NamedTuple):
    scenario: str
    tool: str
    rate: float
    """How often it was seen to pass with the present wording."""


@dataclass
class Proof:
    """No trial that chose the tool is counted, since failures that were chosen as such would rebound."""

    play: Play
    tool: str
    held_out: Sequence[str]
    neighbours: Sequence[Neighbour]
    trials: int
    say: Callable[[str], None] = lambda line: None
    _fell_before: set[str] = field(default_factory=set)
    """Candidates are much alike, and of several one would slip through anything less than every look."""

    async def try_all(self, candidates: Sequence[Candidate]) -> None:
        """Fills them in as it goes, so that what was measured survives an early end."""
        measured = await self._pairs(self.held_out, [each.edits for each in candidates], self.trials)
        for candidate, pairs in zip(candidates, measured, strict=True):
            candidate.pairs = pairs
            candidate.ruling = decision.rule_on(pairs, len(candidates), shorter=self._is_shorter(candidate))
        ranked = [(each, each.ruling) for each in sorted(candidates, key=lambda c: c.standing, reverse=True)]
        for candidate, ruling in ranked:
            if ruling.verdict == "proven":
                candidate.ruling = Ruling(verdict="not proven", why=_UNFINISHED, gain=ruling.gain)
        # One that is only promising may be taken unproven, so its harm must be known too.
        for candidate, ruling in ranked:
            if ruling.verdict != "worse" and self._is_promising(candidate):
                candidate.ruling = await self._with_neighbours(candidate, ruling)
                if candidate.ruling.verdict == ruling.verdict:
                    return

    def _is_shorter(self, candidate: Candidate) -> bool:
        """The held-out scenarios cannot vouch for what is cut from another tool's text."""
        is_own = all(edit.tool == self.tool for edit in candidate.edits)
        return is_own and decision.is_shorter(*candidate.tokens)

    def _is_promising(self, candidate: Candidate) -> bool:
        gain = candidate.ruling.gain
        return gain is None or gain.points > 0 or self._is_shorter(candidate)

    async def _with_neighbours(self, candidate: Candidate, ruling: Ruling) -> Ruling:
        """It rests on trials that played no part in picking the suspects."""
        passing = [neighbour for neighbour in self.neighbours if neighbour.rate]
        suspects = await self._suspects(candidate, passing)
        behind, looks = [each.scenario for each in suspects], dict[str, Pair]()
        outcome = ruling
        for _ in range(MOST_CLOSER_LOOKS):
            if not behind or outcome.verdict == "worse":
                break
            (pairs,) = await self._pairs(behind, [candidate.edits], CLOSER_LOOK)
            looks |= {pair.scenario: _added(pair, looks.get(pair.scenario)) for pair in pairs}
            behind = [name for name in behind if looks[name].fell or name in self._fell_before]
            by_tool = defaultdict(list)
            for each in suspects:
                by_tool[each.tool].append(looks[each.scenario])
            outcome = decision.with_neighbours(ruling, by_tool)
        self._fell_before.update(behind)
        candidate.neighbours = len(passing)
        return outcome

    async def _suspects(self, candidate: Candidate, passing: Sequence[Neighbour]) -> list[Neighbour]:
        if passing:
            self.say("Trying a candidate on the other scenarios.")
        untried = [each.scenario for each in passing if each.scenario not in self._fell_before] * FIRST_LOOK
        played = await self.play([Attempt(name, candidate.edits) for name in untried])
        passes = Counter(name for name, passed in zip(untried, played, strict=True) if passed)
        return [each for each in passing if passes[each.scenario] < each.rate * FIRST_LOOK]

    async def _pairs(
        self, scenarios: Sequence[str], new: Sequence[Sequence[Edit]], trials: int
    ) -> list[list[Pair]]:
        """For each new wording. All take turns with the present one, so that an outage meets them alike."""
        wordings, turns = [(), *new], list[tuple[str, int]]()
        for number, name in itertools.product(range(trials), scenarios):
            # On a backend with state, whichever always went first would have an edge.
            order = sorted(range(len(wordings)), key=partial(digest, name, number))
            turns += [(name, index) for index in order]
        outcomes = defaultdict(list)
        played = await self.play([Attempt(name, wordings[index]) for name, index in turns])
        for turn, passed in zip(turns, played, strict=True):
            outcomes[turn].append(passed)
        return [
            [_pair(name, outcomes[name, 0], outcomes[name, index]) for name in scenarios]
            for index in range(1, len(wordings))
        ]


def _pair(scenario: str, before: Sequence[bool | None], now: Sequence[bool | None]) -> Pair:
    return Pair(
        scenario=scenario, before=_tally(before), now=_tally(now), unscored=[*before, *now].count(None)
    )


def _added(pair: Pair, earlier: Pair | None) -> Pair:
    if earlier is None:
        return pair
    return Pair(
        scenario=pair.scenario,
        before=decision.total([pair.before, earlier.before]),
        now=decision.total([pair.now, earlier.now]),
        unscored=pair.unscored + earlier.unscored,
    )


def _tally(outcomes: Sequence[bool | None]) -> Tally:
    return Tally(passed=outcomes.count(True), total=len(outcomes) - outcomes.count(None))
