import json

import pytest
import yaml

from tests.support.mcptoolbench import label, row, write_set
from tests.support.project import command
from tests.support.swebench import toy_dataset, write_rows
from tests.tasks.projects import write_task

ALWAYS = "#!/bin/bash\necho 1 > /logs/verifier/reward.txt\n"


@pytest.fixture
def validate(project):
    return lambda *flags: command("validate", "-c", "mcpbr.yaml", *flags, cwd=project.root)


@pytest.fixture
def add_task(project, base_image):
    project.configure(dataset="own")
    settings = {"task.toml": f'[environment]\ndocker_image = "{base_image}"\n'}
    return lambda name, files=None: write_task(project.root / "own" / name, settings | (files or {}))


def test_unsound_tasks_are_named_in_lines_that_exclude_them(project, validate, add_task):
    add_task("sound")
    add_task("unsolved", {"solution/solve.sh": None})
    add_task("wrong: 解", {"solution/solve.sh": "#!/bin/bash\necho bye > answer.txt\n"})
    add_task("free", {"tests/test.sh": ALWAYS, "solution/solve.sh": None})
    add_task("mute", {"tests/test.sh": "#!/bin/bash\n"})
    add_task("known", {"tests/test.sh": ALWAYS})
    project.configure(exclude_task_ids=["known"])
    done = validate()
    assert done.returncode == 1, done.stderr
    assert "wrong: 解: unsound. Its reference solution fails." in done.stdout
    assert "free: unsound. It passes when the agent does nothing." in done.stdout
    pasted = yaml.safe_load(done.stdout.rpartition("\n\n")[2])
    assert pasted == {"exclude_task_ids": ["known", "free", "mute", "wrong: 解"]}
    project.configure(**pasted)
    again = validate()
    assert again.returncode == 0
    assert again.stdout.endswith("2 tasks (sound: 1, no reference solution: 1).\n")


def test_swe_bench_tasks_and_a_missing_image(project, validate):
    file = toy_dataset(project.root)
    sound, other, _ = map(json.loads, file.read_text().splitlines())
    rows = {
        "sound": {},
        "bad-fix": {"patch": other["patch"]},
        "stale-fix": {"patch": sound["patch"].replace("a - b", "b - a")},
        "no-image": {"image": "mcpbr-test-absent:1"},
    }
    write_rows(file, [sound | changed | {"instance_id": name} for name, changed in rows.items()])
    project.configure(benchmark="swe-bench", dataset=file.name, use_prebuilt_images=False)
    done = validate()
    assert done.returncode == 1, done.stderr
    assert "sound: sound." in done.stdout and "no-image: error. The engine has no image" in done.stdout
    assert done.stdout.endswith('exclude_task_ids:\n  - "bad-fix"\n  - "stale-fix"\n')
    alone = validate("-t", "no-image")
    assert alone.returncode == 3 and "exclude_task_ids" not in alone.stdout


def test_labelled_calls_are_made_to_the_server(project, validate):
    labels = {
        "works": label("stock_level", part="bolt-m6"),
        "fails": label("stock_level"),
        "absent": label("fly"),
    }
    write_set(project.root / "rows.json", *(row(name, each) for name, each in labels.items()))
    project.configure(benchmark="mcptoolbench", dataset="rows.json")
    done = validate()
    assert done.returncode == 1, done.stderr
    for line in ("works: sound.", "fails: unsound.", "absent: no reference solution."):
        assert line in done.stdout


def test_a_server_that_does_not_start_fails(project, validate):
    project.configure({"args": ["absent.py"]}, benchmark="none")
    done = validate()
    assert done.returncode == 1 and "absent.py" in done.stderr


def test_a_bad_config_is_bad_usage(project, validate):
    project.configure(exclude_task_ids=["bolts-in-stok"])
    done = validate()
    assert done.returncode == 2 and "`bolts-in-stock`" in done.stderr
