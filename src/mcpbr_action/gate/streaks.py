"""When a task that used to go one way has gone the other way for long enough to believe it.

Each task has its own pass chance, taken to come from a Beta(noise, noise) distribution. After the trials
of the earlier server, that gives the chance of a streak of contrary results on an unchanged one. This
chance is a likelihood ratio, so it may be looked at after every trial. Benjamini and Hochberg's rule
says how small it must be: smaller in a large suite, and less so when many tasks turn at once.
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
class Bar:
    """How unlikely a streak has to be in one run."""

    noise: float
    turned: int
    """The tasks that have gone only the other way."""
    among: int

    def streak(self, before: Tally) -> int | None:
        """The failures in a row that would clear it, if that many can be afforded."""
        chance, allowed = 1.0, FALSE_ALARM_RATE * min(self.turned / max(self.among, 1), 1)
        for length in range(1, _longest(before) + 1):
            chance *= (self.noise + before.failed + length - 1) / (2 * self.noise + before.total + length - 1)
            if length >= NO_FLUKE and chance <= allowed:
                return length
        return None

    def streak_or_longest(self, before: Tally) -> int | None:
        """Where `before` is all that can be had. None for a task that was too flaky for a streak to tell."""
        return self.streak(before) or (None if before.failed or not before.total else _longest(before))


def _longest(before: Tally) -> int:
    return LONGEST_STREAK if before.total > 1 else LONGEST_STREAK_AGAINST_ONE_TRIAL


def next_round(length: int, needed: int) -> int:
    """How many trials to run next: one at a time while a fluke is likely, then more, to save rounds."""
    return max(0, min(needed - length, length if length > 3 else 1))


def improvements(pairs: Mapping[str, tuple[Tally, Tally]], noise: float) -> dict[str, int]:
    """Of tasks' results before and now, those that never passed and now only do, with the trials wanted.

    Good news is not worth the long streak that a flaky task would need.
    """
    never = {task: pair for task, pair in pairs.items() if not pair[0].passed}
    turned = {task: pair for task, pair in never.items() if pair[1].total and not pair[1].failed}
    bar = Bar(noise, len(turned), len(never))
    return {
        task: next_round(now.total, needed)
        for task, (before, now) in turned.items()
        if (needed := bar.streak_or_longest(Tally(passed=before.total, total=before.total)))
    }
