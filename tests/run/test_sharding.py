import random

import pytest

from mcpbr_action.run.plan import split
from tests.support.outcomes import run_of


@pytest.mark.parametrize("seed", range(30))
def test_every_task_is_in_one_shard_and_the_loads_are_even(seed):
    dice = random.Random(seed)
    ids, count = [f"task-{n}" for n in range(dice.randint(1, 200))], dice.randint(1, 12)
    reference = run_of(dict.fromkeys(ids, "+"))
    seconds = {}
    for trial in reference.trials("mcp"):
        trial.full_seconds = seconds[trial.task_id] = dice.lognormvariate(4, 1)
    shards = split(ids, count, reference)
    assert sorted(task for shard in shards for task in shard) == sorted(ids)
    loads = [sum(seconds[task] for task in shard) for shard in shards]
    assert max(loads) - min(loads) <= max(seconds.values())
    shuffled = dice.sample(ids, len(ids))
    assert list(map(set, split(shuffled, count, reference))) == list(map(set, shards))


def test_with_no_reference_the_counts_are_even():
    assert sorted(map(len, split(list("abcdefgh"), 3, None))) == [2, 3, 3]
