"""An exact paired test for a broad decline that no single task shows.

If nothing changed, then within one task it is chance alone which of its passes fell in this run and
which in the reference. Summing that hypergeometric count over the tasks gives the exact distribution.
"""

from collections.abc import Iterable, Iterator, Sequence
from math import comb

from mcpbr_action.gate.case import Case
from mcpbr_action.record.run import Decline
from mcpbr_action.record.trial import Tally, Trial

FALSE_ALARM_RATE = 0.005
# A fall that the reference has shown needs less from the base.
_ON_THE_BASE = 0.05
_NEGLIGIBLE = 1e-18


def decline(cases: Sequence[Case]) -> Decline | None:
    """Over tasks that both runs have scored."""
    pairs = [(case.recordings, case.task.served.counted) for case in cases]
    strata = [stratum for before, now in pairs for stratum in _strata(before, now)]
    if not strata:
        return None
    change = sum(Tally.of(now).rate - Tally.of(before).rate for before, now in pairs) / len(pairs)
    chance = chance_of_so_few(strata)
    return Decline(points=100 * change, p_value=chance, drift=chance <= FALSE_ALARM_RATE and _is_drift(cases))


def not_tried_on_the_base(case: Case) -> list[Trial]:
    """The new trials that the base has yet to play. The failures alone would be no fair draw."""
    played = {trial.repeats for trial in case.controls}
    return [trial for trial in case.evidence if trial.counted and trial.number not in played]


def _is_drift(cases: Sequence[Case]) -> bool:
    if any(not case.on_base or not_tried_on_the_base(case) for case in cases):
        return False
    strata = [
        (Tally.of([next(each for each in case.controls if each.repeats == trial.number)]), Tally.of([trial]))
        for case in cases
        for trial in case.evidence
        if trial.counted
    ]
    return chance_of_so_few(strata) > _ON_THE_BASE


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


def chance_of_so_few(strata: Iterable[tuple[Tally, Tally]]) -> float:
    """That the second of each pair would pass this seldom, or less, if the two were alike."""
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
