"""Notion's own server, answered from the example's recordings."""

from mcpbr_action.demo.scripted_model import ScriptedModel
from mcpbr_action.upstream.recordings.har import read_har
from tests.support import notion
from tests.support.act import KEY, Act
from tests.support.act.job import Job
from tests.support.github_events import pull_request, push, sha


def traffic(project):
    return {
        file.name: [
            (entry.request, entry.reply.body) for take in read_har(file, file.name) for entry in take.entries
        ]
        for file in (project / "recordings").iterdir()
    }


def test_record_makes_the_examples_recordings(tmp_path, runner_image):
    done = notion.record(tmp_path / "notion")
    assert done.returncode == 0, done.stdout + done.stderr
    assert traffic(tmp_path / "notion") == traffic(notion.EXAMPLE)
    assert notion.TOKEN not in repr(traffic(notion.EXAMPLE))


def test_a_fork_with_no_secrets_gets_a_full_result(tmp_path, runner_image, github):
    project = notion.copy_example(tmp_path / "notion").root
    github.history.commit(sha(1), files=project)
    with ScriptedModel(notion.policy, KEY) as model:
        on_main = Job(tmp_path, project, github, model)
        assert on_main(push(sha(1)), extra_args="--trials 1").status == 0
        on_main.upload()
        paid = len(model.requests)

        github.permissions -= {"pull-requests", "checks"}
        fork = pull_request(sha(2), base=sha(1), fork=True)
        outcome = Act(tmp_path, project, github, "mcpbr.yml").run(fork, model.url, {"ANTHROPIC_API_KEY": ""})
        assert (outcome.succeeded, len(model.requests)) == (True, paid)

    results = outcome.results()
    assert [task["mcp"]["outcome"] for task in results["tasks"]] == ["passed"] * 3
    assert (results["needs_live_run"], results["needs_recording"], results["complete"]) == ([], [], True)
    assert "No task regressed" in outcome.read("summary.md")
    assert '"answered_by":"recording"' in outcome.read("trials/append/mcp-1/transcript.json").replace(" ", "")
