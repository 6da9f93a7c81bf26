from collections import Counter

from mcpbr_action.gate.shards import merge_shards
from mcpbr_action.gate.verdict import conclude
from mcpbr_action.record.run import Shard
from mcpbr_action.run.plan import split
from tests.support.made_up import outcomes, seeded
from tests.support.outcomes import run_of

CASES = 150


def judged(before, now):
    return conclude(run_of(now), run_of(before), 0.0)


def gist(run):
    changes = {task.task_id: task.change for task in run.comparison.tasks}
    return run.verdict, [problem.title for problem in run.problems], changes


def shuffled(rng, items):
    return rng.sample(list(items), len(items))


def swapped(rng, marks, old, new, share):
    return {
        task: "".join(new if mark == old and rng.random() < share else mark for mark in trials)
        for task, trials in marks.items()
    }


def test_the_cases_hold_every_kind_of_verdict():
    runs = [judged(*outcomes(rng)) for rng in seeded(CASES)]
    kinds = Counter(problem.kind for run in runs for problem in run.problems)
    assert min(kinds["regression"], kinds["decline"], sum(not run.problems for run in runs)) >= 15


def test_the_order_of_tasks_and_of_trials_does_not_matter():
    for rng in seeded(CASES):
        pair = outcomes(rng)
        mixed = [{task: "".join(shuffled(rng, each[task])) for task in shuffled(rng, each)} for each in pair]
        assert gist(judged(*mixed)) == gist(judged(*pair)), rng.number


def test_a_run_never_fails_against_itself():
    for rng in seeded(CASES):
        marks = swapped(rng, outcomes(rng)[1], rng.choice("+-"), "!", rng.choice([0, 0.3]))
        run = judged(marks, marks)
        assert (run.verdict != "fail", run.regressions) == (True, []), rng.number


def test_further_errors_on_either_side_neither_make_nor_hide_a_regression():
    for rng in seeded(CASES):
        pair = outcomes(rng)
        noisy = [{task: trials + "!" * rng.randint(0, 4) for task, trials in each.items()} for each in pair]
        clean, run = judged(*pair), judged(*noisy)
        assert run.regressions == clean.regressions, rng.number
        assert (run.verdict == "fail") == (clean.verdict == "fail"), rng.number


def test_with_errors_in_place_of_its_failures_a_run_never_fails():
    for rng in seeded(CASES):
        before, now = outcomes(rng)
        run = judged(before, swapped(rng, now, "-", "!", 1))
        assert (run.verdict != "fail", run.regressions) == (True, []), rng.number


def test_more_passes_never_make_the_verdict_worse():
    for rng in seeded(CASES):
        before, now = outcomes(rng)
        worse, better = judged(before, now), judged(before, swapped(rng, now, "-", "+", rng.random() / 3))
        assert set(better.regressions) <= set(worse.regressions), rng.number
        assert better.verdict == "pass" or worse.verdict == "fail", rng.number


def test_shards_hold_each_task_once_whatever_the_order_and_are_even():
    for rng in seeded(CASES):
        reference, count = run_of(outcomes(rng)[0]), rng.randint(1, 9)
        seconds = {}
        for task in reference.tasks:
            seconds[task.instance_id] = 1 + rng.expovariate(0.01)
            for trial in task.mcp.trials:
                trial.full_seconds = seconds[task.instance_id]
        shards = split(list(seconds), count, reference)
        assert sorted(task for shard in shards for task in shard) == sorted(seconds), rng.number
        again = split(shuffled(rng, seconds), count, reference)
        assert list(map(set, again)) == list(map(set, shards)), rng.number
        loads = [sum(seconds[task] for task in shard) for shard in shards]
        assert max(loads) - min(loads) <= max(seconds.values()) + 1e-6, rng.number


def shards_of(now, count, reference):
    for index, tasks in enumerate(split(list(now), count, reference), 1):
        part = run_of({task: now[task] for task in tasks})
        part.shard = Shard(index=index, count=count, tasks={task: task for task in now})
        yield conclude(part, reference, 0.25)


def test_merged_shards_are_the_unsharded_run_and_never_pass_with_one_missing():
    for rng in seeded(CASES):
        before, now = outcomes(rng)
        now, count, reference = swapped(rng, now, "-", "!", 0.05), rng.randint(2, 6), run_of(before)
        parts = shuffled(rng, list(shards_of(now, count, reference)))
        whole, merged = conclude(run_of(now), reference, 0.25 * count), merge_shards(parts, reference)
        assert merged.model_dump() == whole.model_dump(), rng.number
        assert {task for part in parts for task in part.regressions} <= set(whole.regressions), rng.number
        partial = merge_shards(parts[1:], reference)
        assert (partial.verdict != "pass", partial.complete) == (True, False), rng.number
