"""The input `server`."""

import shutil

import pytest

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.github.request import with_server
from tests.support.act import EXAMPLES
from tests.support.github import WORKFLOW, serve
from tests.support.github_events import pull_request, push, sha

PULL = pull_request(sha(2), base=sha(1))
ALONE = {"anthropic_api_key": "", "extra_args": ""}
URL = "http://127.0.0.1:9/mcp"


def test_alone_it_runs_the_checks_and_stores_a_reference(job, github, model):
    step = job(push(sha(1)), server="python3 server.py", **ALONE)
    results = job.results()
    assert (step.status, results["tasks"], results["complete"], model.requests) == (0, [], True, [])
    assert step.outputs["grade"] == results["checks"]["grade"]
    job.upload()
    assert job(PULL, server="python3 server.py", reference="main", **ALONE).status == 0
    assert not [finding for finding in job.results()["findings"] if finding["new"]]


def test_with_no_config_an_annotation_points_at_the_workflows_line(job, project, github):
    (project / WORKFLOW).parent.mkdir(parents=True)
    shutil.copy(EXAMPLES / "workflows/checks.yml", project / WORKFLOW)
    (project / "server.py").unlink()
    assert job(PULL, server="python3 server.py", **ALONE).status == 1
    note = github.checks[0]["annotations"][0]
    assert "server: node" in (project / note["path"]).read_text().splitlines()[note["start_line"] - 1]


def test_with_a_config_it_replaces_the_command(job, project):
    (project / "server.py").rename(project / "my server.py")
    job(PULL, config="mcpbr.yaml", server="python3 'my server.py'")
    assert job.results()["summary"]["mcp"]["resolved"] == 1


@pytest.mark.parametrize(
    ("written", "given", "merged"),
    [
        ("{name: a, command: x, args: [y], build: z}", URL, {"name": "a", "url": URL}),
        ("{url: u, headers: {a: b}}", "new", {"command": "new", "args": []}),
        ("{command: x, args: [y], url: u}", "new", {"command": "new", "args": [], "url": "u"}),
        ("{env: {A: a, B: b}}", "B=c new", {"command": "new", "args": [], "env": {"A": "a", "B": "c"}}),
        ("", "new", {"command": "new", "args": []}),
    ],
)
def test_the_rest_of_the_config_stays_where_it_still_applies(tmp_path, written, given, merged):
    (tmp_path / "c.yaml").write_text(f"model: haiku\nmcp_server: {written}\n")
    data = with_server(Checkout(tmp_path).yaml("c.yaml"), given).data
    assert data == {"model": "haiku", "mcp_server": merged}


def test_a_url_that_is_no_mcp_server_fails_and_needs_no_checkout(job, project, github):
    shutil.rmtree(project)
    project.mkdir()
    server = serve(lambda *_: (404, {}, {}))
    try:
        step = job(PULL, server=f"http://127.0.0.1:{server.server_port}/mcp", **ALONE)
    finally:
        server.shutdown()
        server.server_close()
    assert (step.status, github.checks[0]["annotations"][0]["path"]) == (1, WORKFLOW)
