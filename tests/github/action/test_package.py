"""A dependency's release, from the day before it to a pull request after the scheduled run."""

import pytest

from tests.support.github_events import on_branch, pull_request, push, sha
from tests.support.package_registry import open_registry
from tests.support.published import NodeProject

ALONE = {"anthropic_api_key": "", "extra_args": ""}


@pytest.fixture
def project(tmp_path, runner_image):
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


def test_the_scheduled_run_fails_and_names_the_release(job, project, github):
    with open_registry() as registry:
        notes = NodeProject(project, registry)
        github.history.commit(sha(1), files=project)
        assert job(push(sha(1)), **ALONE).status == 0
        github.add_artifact(github.add_run(sha(1)), job.archive())
        notes.release_dependencies()

        (project / "panel.js").write_text("// Changed.")
        pull = job(pull_request(sha(2), base=sha(1)), **ALONE)
        assert (pull.status, "on the base too" in pull.summary) == (0, True), pull.summary

        (project / "panel.js").write_text("")
        scheduled = job(on_branch("schedule", sha(1)), **ALONE)
        assert (scheduled.status, "`sdk` 2.0.0" in scheduled.summary) == (1, True), scheduled.summary
