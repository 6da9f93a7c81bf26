"""The checks alone in the runner container, on a pull request."""

from tests.cli.test_check import POISON, SERVER
from tests.support.act import ROOT
from tests.support.github_events import pull_request, push, sha

PULL = pull_request(sha(2), base=sha(1))


def test_only_new_findings_and_breaking_changes_fail(job, project, github):
    job.command = [ROOT / "scripts/action/run"]
    (project / "mcpbr.yaml").write_text(
        "benchmark: none\nmcp_server: {command: python3, args: [server.py], network: none}\n"
    )
    poisoned = SERVER.replace("Return the newest order.", POISON)

    def step(trigger, source):
        (project / "server.py").write_text(source)
        inputs = {"anthropic_api_key": "", "extra_args": "", "docker": "host", "config": "mcpbr.yaml"}
        status = job.finish(job.start(trigger, **inputs)).status
        found = job.results()["findings"]
        return status, [each["rule"] for each in found if each["new"] and each["severity"] == "error"]

    assert step(push(sha(1)), poisoned) == (1, ["hidden-instructions"])
    job.upload()
    github.history.commit(sha(1), files=project)
    assert step(PULL, poisoned) == (0, [])
    required = '"properties": {"id": {"type": "string"}}, "required": ["id"]'
    narrowed = poisoned.replace('"properties": {}', required)
    assert step(PULL, narrowed) == (1, ["breaking-change"])
