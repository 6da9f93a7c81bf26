import json

import pytest

from tests.support.mcptoolbench import label, row, write_set
from tests.tasks.projects import load, refusal

CONFIG = {"benchmark": "mcptoolbench", "dataset": "clone"}
SEARCH = row("a", label("search", query="東京"), category="search")


@pytest.fixture
def root(tmp_path):
    write_set(tmp_path / "clone/data/map/map.json", row("a", label("route"), category="map"))
    for name in ("search", "search_demo", "search_forqwen"):
        write_set(tmp_path / f"clone/data/search/{name}.json", SEARCH)
    (tmp_path / "clone/package.json").write_text("{}")
    return tmp_path


def test_a_category_must_be_chosen(root):
    assert "set `filter_category` to what your server does, among map, search." in refusal(root, **CONFIG)
    [task] = load(root, **CONFIG, filter_category=["search"]).tasks
    assert (task.id, task.arms, task.max_turns, task.environment) == ("a-search", ("mcp",), 1, None)


def test_columns_may_be_json_text(tmp_path):
    [inner] = SEARCH["function_call_label"]
    text = json.dumps([inner | {"input": json.dumps(inner["input"])}])
    prints = set()
    for rows in (SEARCH, SEARCH | {"function_call_label": text, "tools": "[]"}):
        write_set(tmp_path / "clone/rows.json", rows)
        prints.add(load(tmp_path, **CONFIG).tasks[0].fingerprint)
    assert len(prints) == 1


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([], "holds no task"),
        ([row("a")], "`function_call_label`"),
        ([SEARCH | {"function_call_label": "search()"}], "not valid JSON"),
        ([SEARCH, SEARCH], "`a` is given twice"),
        ([SEARCH | {"category": "filesystem"}], "need the folder test_project_root/"),
    ],
)
def test_bad_data_is_refused(tmp_path, rows, expected):
    write_set(tmp_path / "clone/rows.json", *rows)
    assert expected in refusal(tmp_path, **CONFIG)


@pytest.mark.parametrize(
    ("category", "count"), [("filesystem", 241), ("file_system", 241), ("finance", 90), ("browser", 28)]
)
def test_the_real_rows_load(tmp_path, data_dir, category, count):
    suite = load(tmp_path, **CONFIG | {"dataset": data_dir / "mcptoolbench"}, filter_category=[category])
    assert len(suite.tasks) == count
