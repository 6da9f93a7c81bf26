"""What is called proven, by the product's own split, schedule and tests."""

from dataclasses import replace

import anyio
import pytest

from mcpbr_action.fix.aim import aim_at
from mcpbr_action.fix.decision import fewest_scenarios, is_shorter, rule_on, with_neighbours
from mcpbr_action.fix.proof import Proof
from mcpbr_action.fix.result import Candidate, Pair, Ruling
from mcpbr_action.fix.wording import Edit
from mcpbr_action.record.trial import Tally
from tests.support.fix_simulation import (
    Setting,
    gaining,
    losing,
    observed_once,
    reshuffling,
    simulate,
    useless,
)


def pairs(count, before, now, trials=3, unscored=0):
    old, new = (Tally(passed=passed, total=trials) for passed in (before, now))
    return [
        Pair(scenario=f"s{before}{now}-{n}", before=old, now=new, unscored=unscored) for n in range(count)
    ]


@pytest.mark.parametrize("effect", [useless, reshuffling])
def test_of_five_useless_rewrites_one_is_proven_at_most_once_in_twenty(effect):
    assert simulate(Setting((effect,) * 5, scenarios=40, shape=(1, 1)), 200)["proven"] <= 0.05


def test_the_end_of_an_outage_is_no_gain():
    """It lasts as long as it takes to try the present wording and one candidate."""
    assert simulate(Setting((useless,) * 5, scenarios=20, shape=(9, 1), outage=96), 60)["proven"] <= 0.05


def proof_of(edit, passes):
    async def play(attempts):
        return list(map(passes, range(len(attempts))))

    candidate = Candidate(edits=[edit])
    anyio.run(Proof(play, "target", [f"s{n}" for n in range(40)], [], 3).try_all, [candidate])
    return candidate.ruling


@pytest.mark.parametrize("turn", [0, 1])
def test_going_first_or_second_on_a_shared_backend_is_no_gain_or_loss(turn):
    ruling = proof_of(Edit(tool="target", before="Old.", after="New."), lambda index: index % 2 == turn)
    assert ruling.verdict == "not proven"


@pytest.mark.parametrize(("tool", "verdict"), [("target", "proven"), ("rival", "not proven")])
def test_only_the_tool_that_was_measured_is_proven_as_good_when_shorter(tool, verdict):
    assert proof_of(Edit(tool=tool, before="word " * 60, after="Brief."), lambda _: True).verdict == verdict


def test_a_request_under_many_ids_is_held_out_once_and_never_if_it_was_shown():
    observed = [observed_once(f"s{n}", "target", passed=False) for n in range(12)]
    observed = [
        replace(each, task=replace(each.task, statement=f"Ask {' ' * n}{n % 4}"))
        for n, each in enumerate(observed)
    ]
    aim = aim_at("target", observed, [], ["target"])
    shown = {int(each.task.id[1:]) % 4 for each in aim.shown}
    assert sorted(int(name[1:]) % 4 for name in aim.held_out) == sorted({0, 1, 2, 3} - shown)


def test_a_gain_of_25_points_is_proven_four_times_in_five_at_the_size_in_the_manual():
    assert simulate(Setting((gaining, *(useless,) * 4), scenarios=60, shape=(1, 1)), 100)["proven"] >= 0.8


def test_a_shorter_text_that_loses_is_not_taken_for_as_good():
    assert (
        simulate(Setting((losing,) * 5, scenarios=40, shape=(0.9, 0.1), shorter=True), 100)["proven"] <= 0.05
    )


@pytest.mark.parametrize(("falls_to", "most"), [(0.0, 0.15), (0.475, 0.5)])
def test_of_five_that_gain_at_a_neighbours_cost_seldom_one_slips_through(falls_to, most):
    setting = Setting((gaining,) * 5, scenarios=40, shape=(1, 1), neighbour_falls_to=falls_to)
    assert simulate(setting, 60)["proven"] <= most


def test_each_further_candidate_raises_the_bar():
    five_mended = pairs(5, 0, 3)
    assert [rule_on(five_mended, count, shorter=False).verdict for count in (1, 5)] == [
        "proven",
        "not proven",
    ]


def test_many_trials_of_few_scenarios_prove_nothing():
    ruling = rule_on(pairs(2, 0, 50, trials=50), 1, shorter=False)
    assert (ruling.verdict, ruling.scenarios_needed) == ("not proven", fewest_scenarios(1))


def test_as_many_scenarios_as_it_asks_for_do_tell():
    def mixed(times):
        return rule_on([*pairs(times, 0, 3), *pairs(3 * times, 2, 2)], 3, shorter=False)

    needed = mixed(1).scenarios_needed
    assert (mixed(needed // 4 - 1).verdict, mixed(needed // 4 + 1).verdict) == ("not proven", "proven")


@pytest.mark.parametrize(
    ("held_out", "shorter", "verdict", "why"),
    [
        (pairs(40, 3, 3), True, "proven", "shorter"),
        (pairs(40, 3, 3), False, "not proven", "a gain of 10 points is ruled out"),
        (pairs(8, 3, 3), True, "not proven", "is not ruled out"),
        (pairs(40, 0, 0), True, "not proven", "no better"),
        (pairs(4, 3, 0), True, "worse", "less often"),
        (pairs(20, 0, 2, trials=2, unscored=2), False, "not proven", "no score"),
    ],
)
def test_rulings(held_out, shorter, verdict, why):
    ruling = rule_on(held_out, 3, shorter=shorter)
    assert (ruling.verdict, why in ruling.why) == (verdict, True)


def test_a_few_tokens_less_are_not_shorter():
    assert [is_shorter(*tokens) for tokens in ((100, 80), (100, 85), (12, 6))] == [True, False, False]


@pytest.mark.parametrize(
    ("suspects", "verdict"),
    [
        ([*pairs(1, 6, 0, trials=6), *pairs(2, 2, 5, trials=6)], "worse"),
        ([*pairs(1, 12, 6, trials=12), *pairs(3, 3, 4, trials=6)], "not proven"),
        (pairs(1, 0, 0, trials=0, unscored=12), "not proven"),
        (pairs(2, 4, 3, trials=6), "proven"),
    ],
)
def test_a_neighbour_that_falls_costs_the_proof(suspects, verdict):
    assert with_neighbours(Ruling(verdict="proven", why=""), {"other": suspects}).verdict == verdict
