"""The example packs on the real servers, which are downloaded from their registries."""

import json
import os

import pytest
import yaml

from mcpbr_action.demo.scripted_model import ScriptedModel, call, say
from mcpbr_action.record.store import read_run
from tests.support.act import KEY, Act
from tests.support.github import WORKFLOW, GitHub
from tests.support.github_events import pull_request, sha
from tests.support.project import command
from tests.tasks.scenarios.real_servers import SCENARIOS, breaking, copy_examples, edit_server, policy

# What a machine may need to reach its registries.
TRUST = {name: os.environ[name] for name in ("NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE") if name in os.environ}
PATIENT = {"startup_timeout_ms": 240_000}


def outcomes(results, arm="mcp"):
    return {task["instance_id"]: task[arm] and task[arm]["outcome"] for task in results["tasks"]}


@pytest.mark.parametrize(
    ("name", "tool", "regressed", "check"),
    [
        ("filesystem", "read_text_file", "read-note", "14(th)? May"),
        ("memory", "read_graph", "remember", "output_regex: billing-api"),
        ("git", "git_log", "last-commit", "output_regex: Retry uploads"),
    ],
)
def test_a_pack_passes_without_docker_and_a_broken_tool_regresses_its_scenario(
    tmp_path, name, tool, regressed, check
):
    root = copy_examples(tmp_path / "project")
    config = root / f"{name}.yaml"
    edit_server(config, lambda server: PATIENT | {"env": server.get("env", {}) | TRUST})

    def run(out, *flags):
        with ScriptedModel(policy) as model:
            variables = model.environ | {"DOCKER_HOST": f"unix://{tmp_path}/no-engine", "HOME": str(tmp_path)}
            done = command("run", "-c", config, "--output-dir", out, *flags, cwd=root, **variables)
        print(done.stdout, done.stderr)
        return done.returncode, json.loads((root / out / "results.json").read_text())

    status, before = run("before", "--trials=2")
    assert (status, outcomes(before)) == (0, dict.fromkeys(SCENARIOS[name], "passed"))
    assert outcomes(before, "baseline")[regressed] == "failed"
    assert any(note.startswith("No scenario reaches") for note in before["notes"])
    assert not any("addresses the model" in note for note in before["notes"])

    edit_server(config, breaking(tool))
    status, after = run("after", "--baseline-results=before", "--trials=1")
    assert (status, after["regressions"]) == (1, [regressed])
    changes = {task["task_id"]: task for task in after["comparison"]["tasks"]}
    assert [name for name, change in changes.items() if not change["replayed"]] == [regressed]
    assert changes[regressed]["difference"]["tool"] == tool
    location = changes[regressed]["location"]
    assert check in (root / location["path"]).read_text().splitlines()[location["line"] - 1]


@pytest.mark.parametrize("name", SCENARIOS)
def test_the_packs_of_calls_pass_with_no_key(tmp_path, name):
    root = copy_examples(tmp_path / "project")
    config = root / f"{name}.yaml"
    config.write_text(config.read_text().replace("packs/", "calls/"))
    edit_server(config, lambda server: PATIENT | {"env": server.get("env", {}) | TRUST})
    done = command("validate", "-c", config, cwd=root, HOME=str(tmp_path))
    count = len(yaml.safe_load((root / f"calls/{name}.yaml").read_text())["calls"])
    assert done.stdout.splitlines()[-1] == f"{count} tasks (sound: {count}).", done.stdout + done.stderr


def test_all_three_packs_pass_in_the_action(tmp_path):
    root = copy_examples(tmp_path / "project")
    for name in SCENARIOS:
        # The test engine may have no bridge.
        edit_server(root / f"{name}.yaml", lambda server: PATIENT | {"network": "host"})
    with GitHub() as github, ScriptedModel(policy, KEY) as model:
        act = Act(tmp_path, root, github, "mcpbr.yml")
        workflow = yaml.safe_load((root / WORKFLOW).read_text().replace("\non:", "\n'on':"))
        checkout, step = workflow["jobs"]["mcpbr"]["steps"]
        inputs = [{"config": f"{name}.yaml", "id": name} for name in SCENARIOS]
        workflow["jobs"]["mcpbr"]["steps"] = [checkout, *(step | {"with": step["with"] | i} for i in inputs)]
        (root / WORKFLOW).write_text(yaml.safe_dump(workflow))
        outcome = act.run(pull_request(sha(2), base=sha(1)), model.url)
    assert outcome.succeeded
    for name, scenarios in SCENARIOS.items():
        assert outcomes(outcome.results(f"mcpbr-results-{name}")) == dict.fromkeys(scenarios, "passed")
    assert len(github.comments) == len(SCENARIOS)


def test_local_trials_do_not_share_the_memory_servers_default_file(tmp_path):
    root = copy_examples(tmp_path / "project")
    edit_server(root / "memory.yaml", lambda server: PATIENT | {"env": TRUST})
    # The server's answer lists only the entities that were new to it.
    pack = {"scenarios": [{"id": "new", "prompt": "Note Oslo.", "rubric": [{"output_regex": "Oslo"}]}]}
    (root / "packs/memory.yaml").write_text(json.dumps(pack))

    def noting(request):
        entities = [{"name": "Oslo", "entityType": "city", "observations": []}]
        return (
            say(request.results[0])
            if request.results
            else call(request.tool("create_entities"), {"entities": entities})
        )

    with ScriptedModel(noting) as model:
        variables = model.environ | {"DOCKER_HOST": f"unix://{tmp_path}/no-engine", "HOME": str(tmp_path)}
        command("run", "-c", "memory.yaml", "-M", "--trials=3", "--output-dir=out", cwd=root, **variables)
    assert [trial.outcome for trial in read_run(root / "out").trials("mcp")] == ["passed"] * 3
