import pytest

from mcpbr_action.demo import example
from mcpbr_action.demo.model import ScriptedModel
from tests.support.act import KEY
from tests.support.act.job import Job
from tests.support.github import GitHub


@pytest.fixture
def github():
    with GitHub() as stand_in:
        yield stand_in


@pytest.fixture
def model():
    with ScriptedModel(example.policy, KEY) as scripted:
        yield scripted


@pytest.fixture
def project(tmp_path, runner_image):
    """The example project, cut down to the task that its broken tool affects, with no checks."""
    root = tmp_path / "project"
    example.create(root, runner_image)
    (root / "mcpbr.yaml").write_text(f"{example.CONFIG}task_ids: [{example.BROKEN_TASK}]\nchecks: false\n")
    return root


@pytest.fixture
def job(tmp_path, project, github, model):
    return Job(tmp_path, project, github, model)
