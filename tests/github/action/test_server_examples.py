"""The workflow and the config for each kind of server, with the example server in the user's place."""

import shutil
import subprocess

import pytest
import yaml

from mcpbr_action.config.checkout import Checkout
from tests.support.act import EXAMPLES, Act
from tests.support.github_events import on_branch, pull_request, sha
from tests.support.run_request import request_for


@pytest.mark.parametrize("kind", ["node", "python", "image", "url"])
def test_its_workflow_gives_the_config_all_that_it_needs(tmp_path, kind):
    workflow = (EXAMPLES / f"workflows/server-{kind}.yml").read_text()
    assert f"configs/{kind}.yaml" in workflow
    step = yaml.safe_load(workflow)["jobs"]["mcpbr"]["steps"][-1]
    shutil.copy(EXAMPLES / f"configs/{kind}.yaml", tmp_path / "mcpbr.yaml")
    secrets = dict.fromkeys(step.get("env", {}), "dummy-secret-1")
    server = request_for([], secrets, Checkout(tmp_path, confined=True)).project.config.mcp_server
    assert bool(server.url) == (kind == "url")
    assert all(value in str(server.headers) for value in secrets.values())


def test_the_python_example_builds_and_checks_a_project(tmp_path, project, github, model):
    config = yaml.safe_load((EXAMPLES / "configs/python.yaml").read_text())
    (project / "mcpbr.yaml").write_text(
        yaml.safe_dump({"mcp_server": config["mcp_server"], "benchmark": "none"})
    )
    (project / "server.py").rename(project / "my_server.py")
    (project / "pyproject.toml").write_text(
        '[project]\nname = "mine"\nversion = "1"\nrequires-python = ">=3.11"\n'
    )
    subprocess.run(["uv", "lock", "--offline", "--no-config", "--quiet"], cwd=project, check=True)
    outcome = Act(tmp_path, project, github, "server-python.yml").run(pull_request(sha(2), sha(1)), model.url)
    assert (outcome.succeeded, outcome.results()["checks"]["grade"]) == (True, "A")


def test_a_manual_run_takes_its_inputs(tmp_path, project, github, model):
    trigger = on_branch("workflow_dispatch", sha(1), inputs={"model": "opus", "tasks": "1", "budget": "3"})
    outcome = Act(tmp_path, project, github, "manual.yml").run(trigger, model.url)
    settings = outcome.results()["metadata"]["config"]
    assert (outcome.succeeded, len(outcome.results()["tasks"])) == (True, 1)
    assert ("opus" in settings["model"], settings["budget"]) == (True, 3)
