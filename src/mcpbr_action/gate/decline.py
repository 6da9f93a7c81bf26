"""An exact paired test for a broad decline that no single task shows.

If nothing changed, then within one task it is chance alone which of its passes fell in this run and
which in the reference. Summing that hypergeometric count over the tasks gives the exact distribution.
"""

from collections.abc import Iterable, Iterator, Sequence
from math import comb

from mcpbr_action.record.run import Decline
from mcpbr_action.record.trial import Tally, Trial

FALSE_ALARM_RATE = 0.005
_NEGLIGIBLE = 1e-18

Pair = tuple[Sequence[Trial], Sequence[Trial]]
"""One task's trials, before and now."""


def decline(tasks: Sequence[Pair]) -> Decline | None:
    strata = [stratum for before, now in tasks for stratum in _strata(before, now)]
    if not strata:
        return None
    change = sum(Tally.of(now).rate - Tally.of(before).rate for before, now in tasks) / len(tasks)
    return Decline(points=100 * change, p_value=_chance_of_so_few(strata))


def _strata(before: Sequence[Trial], now: Sequence[Trial]) -> Iterator[tuple[Tally, Tally]]:
    """Groups of trials that are interchangeable if the server is no worse.

    A trial that went live midway is set against its own recording alone. Which trials go live depends on
    what they did, so against the others it would not be a fair draw.
    """
    unpaired, independent = list(before), []
    for trial in now:
        source = next(
            (t for t in unpaired if t.sample and t.sample in (trial.sample, trial.branched_from)), None
        )
        if source is None:
            independent.append(trial)
            continue
        unpaired.remove(source)
        if source.sample != trial.sample:
            yield Tally.of([source]), Tally.of([trial])
    if independent and unpaired:
        yield Tally.of(unpaired), Tally.of(independent)


def _chance_of_so_few(strata: Iterable[tuple[Tally, Tally]]) -> float:
    observed, chances = 0, {0: 1.0}
    for before, now in strata:
        passes, total = before.passed + now.passed, before.total + now.total
        if passes in (0, total):
            continue
        observed += now.passed
        summed: dict[int, float] = {}
        for drawn in range(now.total + 1):
            chance = comb(passes, drawn) * comb(total - passes, now.total - drawn) / comb(total, now.total)
            for so_far, earlier in chances.items():
                summed[so_far + drawn] = summed.get(so_far + drawn, 0) + earlier * chance
        chances = {count: chance for count, chance in summed.items() if chance > _NEGLIGIBLE}
    return min(1.0, sum(chance for count, chance in chances.items() if count <= observed))
