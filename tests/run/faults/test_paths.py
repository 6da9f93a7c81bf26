"""In the Action, no path in a config or a pack leads out of the checkout or to its stored token."""

import pytest

from mcpbr_action.demo import example
from mcpbr_action.demo.scripted_model import ScriptedModel
from tests.run.faults.desk import Desk
from tests.support.act import KEY
from tests.support.act.job import Job
from tests.support.github import GitHub
from tests.support.github_events import push, sha

USES = {
    "dataset": lambda desk, path: desk.configure(benchmark="swe-bench", dataset=f"{path}/data.json"),
    "tasks": lambda desk, path: desk.configure(benchmark="tasks", dataset=path),
    "scenarios": lambda desk, path: desk.configure(scenarios=[f"{path}/*.json"]),
    "fixture": lambda desk, path: desk.ask("one", files_from=path),
    "snapshot": lambda desk, path: desk.configure(checks={"snapshot": f"{path}/data.json"}),
    "sarif": lambda desk, path: desk.configure(checks={"sarif": [f"{path}/data.json"]}),
    "dockerfile": lambda desk, path: desk.configure({"dockerfile": f"{path}/data.json"}),
    "output_dir": lambda desk, path: desk.configure(output_dir=f"{path}/new"),
}


@pytest.fixture(scope="module")
def services():
    with GitHub() as github, ScriptedModel(example.policy, KEY) as model:
        yield github, model


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("place", ["../outside", "link", ".git"])
def test_a_path_key_is_refused(tmp_path, services, use, place):
    root = tmp_path / "project"
    for folder in (tmp_path / "outside", root / ".git"):
        folder.mkdir(parents=True)
        (folder / "data.json").write_text('{"CANARY": "CANARY"}')
    (root / "link").symlink_to(tmp_path / "outside")
    desk = Desk(root)
    USES[use](desk, place)
    step = Job(tmp_path, root, *services)(push(sha(1)))
    assert step.status == 2
    assert "the Action reads nothing there" in step.log
    assert "CANARY" not in step.log + step.summary
    assert not (root / place / "new").exists()
