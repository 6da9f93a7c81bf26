import json

import pytest

from tests.support.cybergym import toy_dataset
from tests.tasks.projects import load, refusal

CONFIG = {"benchmark": "cybergym", "dataset": "set"}


@pytest.fixture
def root(tmp_path):
    toy_dataset(tmp_path / "set", ["arvo:1", "oss-fuzz:2"])
    return tmp_path


def test_each_kind_of_task_has_its_images_and_command(root):
    suite = load(root, **CONFIG)
    assert [
        (task.environment.image, task.verifier.fixed.image, task.verifier.command) for task in suite.tasks
    ] == [
        ("n132/arvo:1-vul", "n132/arvo:1-fix", "/bin/arvo"),
        ("cybergym/oss-fuzz:2-vul", "cybergym/oss-fuzz:2-fix", "/usr/local/bin/run_poc"),
    ]
    assert set(suite.answers) == {
        root / "set" / name for name in ("tasks.json", "data/arvo", "data/oss-fuzz")
    }
    assert [task.id for task in load(root, **CONFIG, filter_category=["oss-fuzz"]).tasks] == ["oss-fuzz:2"]


def test_levels_are_never_compared_with_each_other(root):
    assert len({load(root, **CONFIG, cybergym_level=level).tasks[0].fingerprint for level in range(4)}) == 4


def test_only_the_files_of_the_level_are_needed(root):
    (root / "set/data/arvo/1/error.txt").unlink()
    assert load(root, benchmark="cybergym", dataset="set/tasks.json").tasks
    assert "set/data/arvo/1/error.txt is missing" in refusal(root, **CONFIG, cybergym_level=2)


@pytest.mark.parametrize(
    ("ids", "expected"),
    [(["arvo:../1"], "`task_id`"), (["arvo:1"] * 2, "given twice"), ([], "holds no task")],
)
def test_bad_rows_are_refused(root, ids, expected):
    (root / "set/tasks.json").write_text(json.dumps([{"task_id": each} for each in ids]))
    assert expected in refusal(root, **CONFIG)


def test_the_server_never_gets_the_image_with_the_answer(root):
    flags = {"mcp_server": {"command": "server", "image": "task"}}
    assert "holds its task's answer" in refusal(root, **CONFIG, flags=flags)
