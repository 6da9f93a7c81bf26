"""When a task that used to go one way has gone the other way for long enough to believe it.

Each task has its own pass chance, taken to come from a Beta(noise, noise) distribution. After the
reference's trials, that gives the chance of a streak of contrary results on an unchanged server.
Benjamini and Hochberg's rule turns those chances into a streak length, which grows with the suite
and its noise, and shrinks when many tasks turn at once.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from mcpbr_action.record.trial import NO_FLUKE, Tally

FALSE_ALARM_RATE = 0.01
LONGEST_STREAK = 30
LONGEST_STREAK_AGAINST_ONE_TRIAL = 12
# About one task in six flips between two runs of a real agent. Less is never assumed.
_TYPICAL_NOISE = 0.25
_MOST_NOISE = 5.0


def noise_of(tallies: Iterable[Tally]) -> float:
    """The Beta parameter at which two trials of a task disagree as often as these did."""
    disagreement = [2 * t.passed * t.failed / (t.total * (t.total - 1)) for t in tallies if t.total > 1]
    rate = sum(disagreement) / len(disagreement) if disagreement else 0
    return min(max(rate / max(1 - 2 * rate, 1e-9), _TYPICAL_NOISE), _MOST_NOISE)


@dataclass(frozen=True)
class Streak:
    length: int
    needed: int

    @property
    def confirmed(self) -> bool:
        return self.length >= self.needed

    @property
    def more(self) -> int:
        """How many trials to run next: one at a time while a fluke is likely, then more, to save rounds."""
        return max(0, min(self.needed - self.length, self.length if self.length > 3 else 1))


def failing_streaks(pairs: Mapping[str, tuple[Tally, Tally]], noise: float) -> dict[str, Streak]:
    """Of tasks' results before and now, those that mostly passed and have now only failed."""
    passing = {task: pair for task, pair in pairs.items() if pair[0].rate > 0.5}
    turned = [task for task, (_, now) in passing.items() if now.total and not now.passed]
    while True:
        allowed = FALSE_ALARM_RATE * len(turned) / max(len(passing), 1)
        needed = {task: length for task in turned if (length := _needed(passing[task][0], noise, allowed))}
        if len(needed) == len(turned):
            return {task: Streak(passing[task][1].total, length) for task, length in needed.items()}
        turned = list(needed)


def passing_streaks(pairs: Mapping[str, tuple[Tally, Tally]], noise: float) -> dict[str, Streak]:
    def mirrored(tally: Tally) -> Tally:
        return Tally(passed=tally.failed, total=tally.total)

    # Good news is not worth the long streak that a flaky task would need.
    never_passed = {task: (mirrored(a), mirrored(b)) for task, (a, b) in pairs.items() if not a.passed}
    return failing_streaks(never_passed, noise)


def _needed(before: Tally, noise: float, allowed: float) -> int | None:
    """None for a task that was too flaky for any affordable streak to mean much."""
    # One trial says so little about a task that no affordable streak would reach the rate.
    longest = LONGEST_STREAK if before.total > 1 else LONGEST_STREAK_AGAINST_ONE_TRIAL
    chance = 1.0
    for length in range(1, longest + 1):
        chance *= (noise + before.failed + length - 1) / (2 * noise + before.total + length - 1)
        if length >= NO_FLUKE and chance <= allowed:
            return length
    return None if before.failed else longest
