import pytest
import yaml

from mcpbr_action.demo import example
from mcpbr_action.demo.scripted_model import ScriptedModel
from tests.support.act import KEY
from tests.support.act.job import Job
from tests.support.github import GitHub
from tests.support.github_events import push, sha


@pytest.fixture
def github():
    with GitHub() as stand_in:
        yield stand_in


@pytest.fixture
def model():
    with ScriptedModel(example.policy, KEY) as scripted:
        yield scripted


def small_project(root, image):
    """The example project, cut down to the task that its broken tool affects, with no checks."""
    example.create(root, image)
    config = yaml.safe_load(example.CONFIG) | {"task_ids": [example.BROKEN_TASK], "checks": False}
    (root / "mcpbr.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    return root


@pytest.fixture
def project(tmp_path, runner_image, github):
    """As it is at commit 1."""
    root = small_project(tmp_path / "project", runner_image)
    github.history.commit(sha(1), files=root)
    return root


@pytest.fixture
def job(tmp_path, project, github, model):
    return Job(tmp_path, project, github, model)


@pytest.fixture(scope="session")
def reference_archive(tmp_path_factory, runner_image):
    scratch = tmp_path_factory.mktemp("reference")
    with GitHub() as github, ScriptedModel(example.policy, KEY) as model:
        job = Job(scratch, small_project(scratch / "project", runner_image), github, model)
        assert job(push(sha(1)), extra_args="--mcp-only").status == 0
        return job.archive()


@pytest.fixture
def stored(github, reference_archive):
    """The default branch has a run at commit 1."""
    github.add_artifact(github.add_run(sha(1)), reference_archive)
