"""Whether trials prove a new wording. It is pure.

A gain must pass two tests. The gate's exact one says that it is no luck of these trials. The interval takes
each scenario as one observation, and so says that it is no luck of these scenarios: almost any rewording
helps with a few requests and harms a few others, however often they are tried.
"""

from collections.abc import Mapping, Sequence
from statistics import fmean

from mcpbr_action.fix.result import Gain, Pair, Ruling, Verdict
from mcpbr_action.gate.decline import chance_of_so_few
from mcpbr_action.gate.totals import TAIL, paired_interval
from mcpbr_action.record.trial import Tally
from mcpbr_action.util.text import one_line, plural

FALSE_PROOF_RATE = 0.05
"""Shared among the candidates."""
AS_GOOD = 0.10
"""The loss that must be ruled out for a shorter text."""
_SHORTER_SHARE, _SHORTER_TOKENS = 0.8, 10
_MOST_UNSCORED = 0.1
_FALSE_HARM_RATE = 0.025
_DOUBT = 0.02
"""A neighbour's fall that is this unlikely by chance keeps a wording from being proven."""
_MOST_SCENARIOS = 1000


def is_shorter(before: int, now: int) -> bool:
    """By enough tokens to be worth a change."""
    return now <= _SHORTER_SHARE * before and before - now >= _SHORTER_TOKENS


def fewest_scenarios(candidates: int) -> int:
    """With fewer, even a rise from never to always proves nothing."""
    return _scenarios_needed(0, 1, 1, _bar(candidates), above=0) or 0


def rule_on(pairs: Sequence[Pair], candidates: int, *, shorter: bool) -> Ruling:
    """From the held-out scenarios alone. `candidates` counts all that are tried, this one included."""
    scored, bar = [pair for pair in pairs if pair.scored], _bar(candidates)
    if not scored:
        why = "No trial of it has a score." if pairs else "No scenario is left to try it on."
        return Ruling(
            verdict="not proven", why=why, scenarios_needed=None if pairs else fewest_scenarios(candidates)
        )
    differences = [pair.now.rate - pair.before.rate for pair in scored]
    count, mean, square = len(scored), fmean(differences), fmean(each**2 for each in differences)
    centre, margin = paired_interval(count, mean, square, bar)
    gain = Gain(
        points=100 * mean,
        low=100 * max(min(centre - margin, mean), -1),
        high=100 * min(max(centre + margin, mean), 1),
        confidence=1 - 2 * bar,
        p_value=_chance_of_the_fall(scored)
        if mean < 0
        else chance_of_so_few((p.now, p.before) for p in scored),
        bar=bar,
        scenarios=count,
    )
    if mean < 0 and gain.p_value <= bar:
        return Ruling(verdict="worse", why="The held-out scenarios pass less often with it.", gain=gain)
    if _has_gaps(pairs):
        return Ruling(verdict="not proven", why="Over a tenth of its trials have no score.", gain=gain)
    if gain.low > 0 and gain.p_value <= bar:
        return Ruling(verdict="proven", why="The held-out scenarios pass more often with it.", gain=gain)
    # Failing as often as before is not doing as well.
    may_be_as_good = shorter and fmean(pair.now.rate for pair in scored) >= 0.5
    if may_be_as_good and gain.low > -100 * AS_GOOD:
        why = f"It is shorter, and a loss of {100 * AS_GOOD:g} points is ruled out."
        return Ruling(verdict="proven", why=why, gain=gain, for_being_shorter=True)
    return _undecided(gain, square, may_be_as_good=may_be_as_good)


def _undecided(gain: Gain, square: float, *, may_be_as_good: bool) -> Ruling:
    mean, floor = gain.points / 100, -AS_GOOD if may_be_as_good else 0
    if mean > floor:
        why = (
            f"A loss of {100 * AS_GOOD:g} points is not ruled out." if floor else "The gain could be chance."
        )
        needed = _scenarios_needed(gain.scenarios, mean, square, gain.bar, above=floor)
    else:
        why = "It did no better."
        # With no gain to confirm, what more scenarios can tell is that there is none worth having.
        needed = _scenarios_needed(gain.scenarios - 1, -mean, square, gain.bar, above=-AS_GOOD)
    is_settled = needed is not None and needed <= gain.scenarios
    if is_settled:
        why = f"It did no better, and a gain of {100 * AS_GOOD:g} points is ruled out."
    return Ruling(verdict="not proven", why=why, gain=gain, scenarios_needed=None if is_settled else needed)


def with_neighbours(ruling: Ruling, suspects: Mapping[str, Sequence[Pair]]) -> Ruling:
    """`suspects` has, by tool, fresh trials of the scenarios that did worse at a first look."""
    everything = [pair for pairs in suspects.values() for pair in pairs]
    if not everything:
        return ruling
    # One broken scenario would drown among its tool's noisy ones, and a slight harm shows only in the sum.
    groups = {f"the scenario `{one_line(pair.scenario)}`": [pair] for pair in everything}
    groups |= {_named(tool): list(pairs) for tool, pairs in suspects.items() if len(pairs) > 1}
    groups |= {"other tools' scenarios": everything} if len(suspects) > 1 else {}
    chance, name = min((_chance_of_the_fall(pairs), name) for name, pairs in groups.items())
    if len(groups) * chance <= _FALSE_HARM_RATE:
        return _overruled(ruling, "worse", f"It harms {name}: {_fall(groups[name])}.")
    if ruling.verdict == "proven" and chance <= _DOUBT:
        return _overruled(ruling, "not proven", f"It may harm {name}: {_fall(groups[name])}.")
    if ruling.verdict == "proven" and _has_gaps(everything):
        return _overruled(
            ruling, "not proven", "Other tools' scenarios have too few scores to rule out harm."
        )
    return ruling


def total(tallies: Sequence[Tally]) -> Tally:
    return Tally(passed=sum(each.passed for each in tallies), total=sum(each.total for each in tallies))


def _bar(candidates: int) -> float:
    return min(TAIL, FALSE_PROOF_RATE / candidates)


def _chance_of_the_fall(pairs: Sequence[Pair]) -> float:
    return chance_of_so_few((pair.before, pair.now) for pair in pairs if pair.scored)


def _has_gaps(pairs: Sequence[Pair]) -> bool:
    """A wording can itself cause errors and refusals, so the trials that are left would be no fair draw."""
    unscored = sum(pair.unscored for pair in pairs)
    return unscored > _MOST_UNSCORED * (unscored + sum(pair.before.total + pair.now.total for pair in pairs))


def _scenarios_needed(count: int, mean: float, square: float, bar: float, *, above: float) -> int | None:
    """More than `count`, and enough like these to put the whole interval `above` a figure."""
    for needed in range(count + 1, _MOST_SCENARIOS):
        centre, margin = paired_interval(needed, mean, square, bar)
        if centre - margin > above:
            return needed
    return None


def _overruled(ruling: Ruling, verdict: Verdict, why: str) -> Ruling:
    return Ruling(verdict=verdict, why=why, gain=ruling.gain)


def _named(tool: str) -> str:
    return f"the scenarios of `{one_line(tool)}`" if tool else "the scenarios that need no tool"


def _fall(pairs: Sequence[Pair]) -> str:
    before, now = total([pair.before for pair in pairs]), total([pair.now for pair in pairs])
    return f"{now.passed} of {plural(now.total, 'trial')} passed, against {before} as it is"
