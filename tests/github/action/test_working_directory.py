"""Several servers in one repository, and servers that the Action has to build."""

import subprocess

import pytest

from mcpbr_action.github.request import Inputs
from tests.support.act import Act
from tests.support.github import WORKFLOW
from tests.support.github_events import pull_request, sha
from tests.support.node_project import single_server, source, workspace, write

PULL = pull_request(sha(2), base=sha(1))
ALONE = {"anthropic_api_key": "", "extra_args": "", "server": "node dist/index.js"}
CONFIG = {"mcp_server": {"command": "node", "args": ["dist/index.js"]}, "benchmark": "none"}


@pytest.fixture
def project(tmp_path, runner_image):
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


def test_the_example_reports_on_each_server_apart(tmp_path, project, github, model):
    workspace(project, "notes", "tickets")
    write(project, {f"servers/{name}/mcpbr.yaml": CONFIG for name in ("notes", "tickets")})
    subprocess.run(["npm", "install", "--package-lock-only"], cwd=project, check=True)
    github.history.commit(sha(1), files=project)
    write(project, {"servers/tickets/src/index.js": source("find_tickets")})

    outcome = Act(tmp_path, project, github, "monorepo.yml").run(PULL, model.url)

    notes, tickets = (outcome.results(f"mcpbr-results-servers.{name}") for name in ("notes", "tickets"))
    assert (notes["verdict"], tickets["verdict"]) == ("pass", "fail")
    assert [tool["name"] for tool in tickets["base"]["server"]["tools"]] == ["list_tickets"]
    failed = ["❌" in each["body"] for each in github.comments if "`servers/tickets`" in each["body"]]
    assert (len(github.comments), failed) == (2, [True])
    (check,) = (each for each in github.checks if "servers.tickets" in each["name"])
    paths = {note["path"] for note in check["annotations"]}
    assert paths
    assert all(path.startswith("servers/tickets/") and (project / path).is_file() for path in paths)


def test_a_server_that_a_step_built_has_a_base(job, project, github):
    github.history.commit(sha(1), files=single_server(project))
    write(project, {"dist/index.js": source("find_notes"), "node_modules/.package-lock.json": "{}"})
    assert job(PULL, **ALONE).status == 1
    assert "breaking-change" in [finding["rule"] for finding in job.results()["findings"]]


def test_a_new_server_has_no_base_and_its_workflow_is_found_above_it(job, project, github):
    steps = "  server: python3 other.py\n  server: node dist/index.js\n"
    github.history.commit(sha(1), files=write(project, {WORKFLOW: steps}))
    (single_server(project / "new") / "src/index.js").unlink()
    step = job(PULL, working_directory="./new/", **ALONE)
    note = github.checks[0]["annotations"][0]
    assert (step.status, note["path"], note["start_line"]) == (1, WORKFLOW, 2)
    assert job.results()["base"]["stopped_by"]["detail"] == "It has no folder new."


@pytest.mark.parametrize(
    ("folder", "message"),
    [("absent", "is no folder"), ("..", "outside the checkout"), (".git", "credentials")],
)
def test_a_wrong_folder_is_refused(job, project, folder, message):
    (project / ".git").mkdir()
    step = job(PULL, working_directory=folder, **ALONE)
    assert (step.status, message in step.summary) == (2, True)


def test_folders_never_share_an_id():
    folders = ["", "a/b", "a-b", "a.b", "a b", "a--b", "é", "è", "x" * 90, "x" * 91]
    legs = [Inputs({"INPUT_WORKING_DIRECTORY": folder}).leg() for folder in folders]
    assert (legs[:3], len(set(legs))) == (["", "a.b", "a-b"], len(folders))
    assert legs == [Inputs({"INPUT_ID": leg}).leg() for leg in legs]
