import json
import sys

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


TOOLS_FROM_A_FOLDER = """
import json, os, sys
tools = [{"name": name, "inputSchema": {"type": "object"}} for name in os.listdir(sys.argv[1])]
hello = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}
hello["serverInfo"] = {"name": "a", "version": "1"}
for message in map(json.loads, sys.stdin):
    if "id" in message:
        result = {"initialize": hello, "tools/list": {"tools": tools}}.get(message["method"])
        reply = {"result": result} if result else {"error": {"code": -32601, "message": "No such method"}}
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)
"""


def test_each_rubric_is_held_against_the_tools_that_its_scenario_gets(tmp_path):
    scenarios = [
        {"id": name, "prompt": "Go", "files": {offered: ""}, "rubric": [{"must_call": name}]}
        for name, offered in (("weigh", "weigh"), ("measure", "measure"), ("cuont", "count"))
    ]
    server = {"command": sys.executable, "args": ["server.py", "{workdir}"]}
    (tmp_path / "server.py").write_text(TOOLS_FROM_A_FOLDER)
    (tmp_path / "pack.yaml").write_text(yaml.safe_dump({"scenarios": scenarios}))
    (tmp_path / "mcpbr.yaml").write_text(yaml.safe_dump({"mcp_server": server, "scenarios": ["pack.yaml"]}))
    done = command("validate", cwd=tmp_path, DOCKER_HOST=f"unix://{tmp_path}/no-engine")
    assert done.returncode == 1, done.stderr
    assert "cuont: wrong rubric.\n  pack.yaml:" in done.stdout and "is `count`." in done.stdout
    assert "(no reference solution: 2, wrong rubric: 1)" in done.stdout
    assert "exclude_task_ids" not in done.stdout
