"""A default branch over 200 merges, with breaks, outages, edits and a model that drifts."""

import random
from collections import Counter
from dataclasses import replace
from datetime import timedelta

import pytest

from mcpbr_action.gate.open_questions import is_partial
from tests.support.simulation import THROWS, WRONG, Commit, World

MERGES, TASKS = 200, [f"task-{number}" for number in range(12)]


def is_plain_green(run):
    return run.verdict == "pass" and not is_partial(run) and not run.comparison.having("accepted")


def a_change(dice, main, name, broken):
    """It may do several things at once, and is merged whatever its checks say."""
    change = replace(main, name=name)
    if dice.random() < 0.1:
        change = change.returning({dice.choice(TASKS): dice.choice([WRONG, THROWS])}, name)
    if broken and dice.random() < 0.3:
        change = change.returning({dice.choice(sorted(broken)): f"mended in {name}"}, name)
    if dice.random() < 0.1:
        change = change.returning({dice.choice(sorted(set(TASKS) - broken)): f"reworded in {name}"}, name)
    if dice.random() < 0.15:
        change = replace(change, description=change.description + 1)
    if dice.random() < 0.15:
        change = replace(change, wordings=change.wordings | {dice.choice(TASKS): name})
    return replace(change, turn_limit=change.turn_limit + (dice.random() < 0.05))


def broken_in(commit):
    return {task for task, result in commit.results.items() if result in (WRONG, THROWS)}


async def live_through(seed):
    """Counts what happened, and what was shown wrongly."""
    dice, seen = random.Random(seed), Counter()
    world = World({task: dice.uniform(0.85, 1) for task in TASKS}, dice, scenarios=True)
    main = Commit()
    reference = await world.run(main, trials=3)
    for number in range(MERGES):
        world.now += timedelta(hours=dice.uniform(2, 30))
        if dice.random() < (0.5 if world.down else 0.06):
            world.down = set() if world.down else set(dice.sample(TASKS, dice.choice([1, 4, len(TASKS)])))
        for task, chance in world.chances.items():
            world.chances[task] = min(max(chance + dice.gauss(-0.001, 0.015), 0.6), 1)
        change = a_change(dice, main, f"commit {number}", broken_in(main))
        pull_request = await world.run(change, reference=reference, base=main)
        push = await world.run(change, trials=3, reference=reference, base=main)
        for run in (pull_request, push):
            seen["runs with a break"] += bool(broken_in(change))
            seen["runs in an outage"] += bool(world.down)
            seen["a break was plain green"] += bool(broken_in(change)) and is_plain_green(run)
            seen["an outage was a regression"] += bool(world.down & set(run.regressions))
            seen["an outage was a decline"] += bool(world.down) and any(
                each.kind == "decline" for each in run.problems
            )
            sound = not (broken_in(change) or world.down)
            seen["sound runs"] += sound
            seen["sound and green"] += sound and is_plain_green(run)
            seen["sound and failed"] += sound and run.verdict != "pass"
        main, reference = change, push if push.complete else reference
    return seen


@pytest.mark.anyio
@pytest.mark.parametrize("seed", range(3))
async def test_no_merged_break_is_plain_green_and_no_outage_is_a_regression(seed):
    seen = await live_through(seed)
    assert min(seen["runs with a break"], seen["runs in an outage"], seen["sound runs"]) >= 20
    wrongs = ("a break was plain green", "an outage was a regression", "an outage was a decline")
    assert [seen[wrong] for wrong in wrongs] == [0, 0, 0]
    assert seen["sound and green"] >= 0.85 * seen["sound runs"]
    assert seen["sound and failed"] <= 0.02 * seen["sound runs"]
