"""The published postgres-mcp, with a real Postgres as its service."""

from mcpbr_action.demo.scripted_model import ScriptedModel
from tests.support import postgres
from tests.support.act import KEY, Act
from tests.support.github_events import push, sha


def test_every_trial_and_the_sweep_get_a_database(tmp_path, runner_image, github):
    project = postgres.copy_example(tmp_path / "postgres")
    # One at a time, so that `count-open-orders` follows the cancellation.
    project.configure(trials=1, max_concurrent=1)
    github.history.commit(sha(1), files=project.root)
    with ScriptedModel(postgres.policy, KEY) as model:
        outcome = Act(tmp_path, project.root, github, "mcpbr.yml").run(push(sha(1)), model.url)
    assert outcome.succeeded

    results = outcome.results()
    assert [task["mcp"]["outcome"] for task in results["tasks"]] == ["passed"] * 3
    assert "Called 8 of 9 tools successfully" in outcome.read("summary.md")
