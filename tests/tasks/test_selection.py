from collections import Counter

import pytest

from tests.support.swebench import toy_rows, write_rows
from tests.tasks.projects import load, refusal

SIZES = {"big": 60, "medium": 20, "small": 5, "single": 1}


def rows(sizes):
    row = toy_rows()[0]
    return [row | {"repo": repo, "instance_id": f"{repo}-{n}"} for repo in sizes for n in range(sizes[repo])]


@pytest.fixture
def ids(tmp_path):
    def selected(among=None, **config):
        write_rows(tmp_path / "rows.jsonl", among or rows(SIZES))
        return [task.id for task in load(tmp_path, dataset="rows.jsonl", **config).tasks]

    return selected


def test_everything_runs_by_default_and_when_the_sample_is_larger(ids):
    assert ids() == ids(sample_size=1000) == [row["instance_id"] for row in rows(SIZES)]


def test_a_sample_is_spread_over_the_repositories(ids):
    spread = Counter(task.partition("-")[0] for task in ids(sample_size=20))
    assert spread == {"big": 7, "medium": 7, "small": 5, "single": 1}


def test_a_sample_depends_on_the_seed_and_not_on_the_order_of_the_rows(ids):
    assert set(ids(sample_size=9)) == set(ids(rows(SIZES)[::-1], sample_size=9))
    assert ids(sample_size=9) != ids(sample_size=9, random_seed=7)


def test_a_larger_sample_contains_the_smaller(ids):
    samples = [set(ids(sample_size=size)) for size in range(1, 25)]
    assert all(samples[index] < samples[index + 1] for index in range(23))


@pytest.mark.parametrize("repo", [*SIZES, "new"])
def test_a_new_task_pushes_at_most_one_out(ids, repo):
    for seed in range(5):
        grown = rows(SIZES | {repo: SIZES.get(repo, 0) + 1})
        before, after = (set(ids(among, sample_size=10, random_seed=seed)) for among in (None, grown))
        assert len(before - after) <= 1


def test_named_tasks_run_once_each_in_their_order(ids):
    assert ids(task_ids=["small-2", "big-1", "small-2"]) == ["small-2", "big-1"]


def test_a_sample_is_drawn_from_the_named_tasks(ids):
    assert ids(task_ids=["small-2", "big-1"], sample_size=1) in (["small-2"], ["big-1"])


def test_an_excluded_task_is_replaced_in_a_sample(ids):
    first, *rest = ids(sample_size=6)
    after = ids(sample_size=6, exclude_task_ids=[first])
    assert len(after) == 6 and first not in after and set(rest) < set(after)


def test_a_category_is_a_repository_with_or_without_its_owner(ids):
    among = rows({"a/one": 1, "b/two": 1, "c/three": 1})
    assert ids(among, filter_category=["a/one", "Three"]) == ["a/one-0", "c/three-0"]


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({"filter_category": ["smal"]}, "has no category `smal`. The nearest valid one is `small`."),
        ({"exclude_task_ids": ["singel-0"]}, "has no task `singel-0`."),
        ({"task_ids": ["big-1"], "exclude_task_ids": ["big-1"]}, "leave no task to run"),
    ],
)
def test_a_selection_that_cannot_be_meant_is_refused(tmp_path, config, expected):
    write_rows(tmp_path / "rows.jsonl", rows(SIZES))
    assert expected in refusal(tmp_path, dataset="rows.jsonl", **config)


def test_scenarios_join_a_benchmark_and_stay_out_of_its_sample(tmp_path, ids):
    pack = "name: pack\nscenarios:\n" + "  - {id: %s, prompt: Hello, rubric: [{output_regex: hi}]}\n" * 2
    (tmp_path / "pack.yaml").write_text(pack % ("one", "two"))
    both = {"benchmark": "swe-bench", "scenarios": ["pack.yaml"]}
    sampled, one, two = ids(**both, sample_size=1)
    assert ids(**both, sample_size=1, exclude_task_ids=[one]) == [sampled, two]
    assert ids(**both, task_ids=[two, "big-1"]) == [two, "big-1"]
    assert ids(scenarios=["pack.yaml"]) == [one, two]
    assert ids(benchmark="none") == []
    write_rows(tmp_path / "rows.jsonl", [toy_rows()[0] | {"instance_id": one}])
    assert "is both a scenario and a task" in refusal(tmp_path, dataset="rows.jsonl", **both)


def test_an_unknown_id_is_refused_with_the_nearest(tmp_path):
    write_rows(tmp_path / "rows.jsonl", rows(SIZES))
    message = "rows.jsonl has no task `singel-0`. The nearest valid one is `single-0`."
    assert refusal(tmp_path, dataset="rows.jsonl", task_ids=["singel-0"]) == f"mcpbr.yaml:3: {message}"
    assert refusal(tmp_path, dataset="rows.jsonl", flags={"task_ids": ["singel-0"]}) == message


def test_a_packs_name_is_a_category(tmp_path, ids):
    scenario = "scenarios: [{id: %s, prompt: Hello, rubric: [{output_regex: hi}]}]"
    (tmp_path / "notes.yaml").write_text(scenario % "one")
    (tmp_path / "other.yaml").write_text("name: Tags\n" + scenario % "two")
    both = {"benchmark": "swe-bench", "scenarios": ["notes.yaml", "other.yaml"]}
    assert ids(**both, filter_category=["notes"]) == ["one"]
    assert ids(**both, filter_category=["tags", "single"]) == ["single-0", "two"]
    assert ids(**both, filter_category=["single"]) == ["single-0", "one", "two"]


@pytest.mark.parametrize(("name", "advice"), [("swebench-lite", "`swe-bench-lite`"), ("gsm8k", "Harbor")])
def test_an_unknown_benchmark_is_refused_at_its_line(tmp_path, name, advice):
    message = refusal(tmp_path, model="haiku", benchmark=name)
    assert message.startswith(f"mcpbr.yaml:3: unknown benchmark `{name}`.") and advice in message
