"""The example workflows under the real act."""

import json
import re
import shutil

import pytest
import yaml

from mcpbr_action.demo import example
from mcpbr_action.demo.scripted_model import Request, call, say
from tests.support.act import EXAMPLES, KEY, ROOT, Act
from tests.support.github import TOKEN
from tests.support.github_events import Trigger, pull_request, push, sha, workflow_run
from tests.support.swebench import build_runnable

PULL = pull_request(sha(2), base=sha(1))
SERVICE_TOKEN = "dummy-service-token-77c0"


def test_a_push_stores_the_reference_a_break_fails_and_its_fix_edits_the_comment(
    tmp_path, project, github, model
):
    act, server = Act(tmp_path, project, github, "mcpbr.yml"), (project / "server.py").read_text()

    stored = act.run(push(sha(1)), model.url)
    assert stored.succeeded
    assert (stored.results()["complete"], github.comments) == (True, [])

    example.break_tool(project)
    broken = act.run(PULL, model.url)
    assert not broken.succeeded
    assert broken.results()["regressions"] == [example.BROKEN_TASK]
    assert broken.results()["comparison"]["reference"]["commit"] == sha(1)
    assert "<failure" in broken.read("junit.xml")
    ((comment_id, body),) = [(comment["id"], comment["body"]) for comment in github.comments]
    assert "❌ 1 task regressed" in body
    assert f"`{example.BROKEN_TASK}` passed 3 of 3" in body
    check = github.checks[-1]
    (annotation,) = check["annotations"]
    assert (check["head_sha"], check["conclusion"]) == (sha(2), "failure")
    assert annotation["title"] == f"{example.BROKEN_TASK} regressed"
    assert annotation["path"].startswith(f"tasks/{example.BROKEN_TASK}/")

    (project / "server.py").write_text(server)
    assert act.run(pull_request(sha(3), base=sha(1)), model.url).succeeded
    assert [(comment["id"], "✅" in comment["body"]) for comment in github.comments] == [(comment_id, True)]
    assert (github.checks[-1]["head_sha"], github.checks[-1]["conclusion"]) == (sha(3), "success")


def test_a_fork_is_measured_with_no_secrets_and_a_second_workflow_posts(tmp_path, project, github, model):
    github.permissions -= {"pull-requests", "checks"}
    github.add_pull(sha(2), base=sha(1))
    fork = pull_request(sha(2), base=sha(1), fork=True)
    first = Act(tmp_path, project, github, "mcpbr.yml").run(fork, model.url, {"ANTHROPIC_API_KEY": ""})
    assert (first.succeeded, github.comments, model.requests) == (True, [], [])

    github.permissions |= {"pull-requests", "checks"}
    second = Act(tmp_path / "second", tmp_path / "empty", github, "forks.yml")
    assert second.run(workflow_run(first.run_id, sha(2)), model.url).succeeded
    (comment,), (check,) = github.comments, github.checks
    assert "the fork's own run" in comment["body"]
    assert "1 task needs a live run" in comment["body"]
    assert (check["head_sha"], check["conclusion"]) == (sha(2), "neutral")


def test_a_server_alone_is_checked_with_no_config_and_no_key(tmp_path, project, github, model):
    (project / "mcpbr.yaml").unlink()
    act = Act(tmp_path, project, github, "checks.yml")
    edit(project / ".github/workflows/mcpbr.yml", "npm ci && npm run build", "cp server.py built.py")
    edit(project / ".github/workflows/mcpbr.yml", "node dist/index.js", "python3 built.py")
    outcome = act.run(PULL, model.url)
    assert (outcome.succeeded, model.requests, outcome.results()["tasks"]) == (True, [], [])
    assert re.search(r"\| Grade [A-F]\n", outcome.log)
    # The base lacks what the step built, so only a stored run can be compared with.
    assert act.run(push(sha(1)), model.url).succeeded
    assert act.run(PULL, model.url).succeeded
    conclusions = [check["conclusion"] for check in github.checks]
    assert (len(github.comments), conclusions) == (1, ["neutral", "success", "success"])


def test_our_own_workflow_checks_the_example_server(tmp_path, project, github, model):
    act = Act(tmp_path, project, github, ROOT / ".github/workflows/self-check.yml")
    edit(project / ".github/workflows/mcpbr.yml", "uses: ./", "uses: org/mcpbr-action@v1")
    shutil.copytree(ROOT / "src/mcpbr_action/demo", project / "src/mcpbr_action/demo")
    outcome = act.run(push(sha(1)), model.url)
    assert (outcome.succeeded, outcome.results()["server"]["tools"] != []) == (True, True)


def test_a_new_tag_is_compared_with_the_named_release(tmp_path, project, github, model, stored):
    github.refs["v1.4.0"] = sha(1)
    tag = Trigger("push", sha(2), "refs/tags/v1.5.0", "v1.5.0", {"ref": "refs/tags/v1.5.0"})
    outcome = Act(tmp_path, project, github, "release-gate.yml").run(tag, model.url)
    assert (outcome.succeeded, "commit" in github.calls) == (True, True)
    assert outcome.results()["comparison"]["reference"]["commit"] == sha(1)


def test_matrix_legs_report_apart(tmp_path, project, github, model):
    act = Act(tmp_path, project, github, "matrix.yml")
    shutil.copy(EXAMPLES / "comment.md.j2", project / ".github")
    outcome = act.run(PULL, model.url)
    assert outcome.succeeded
    for leg in ("haiku", "sonnet"):
        settings = outcome.results(f"mcpbr-results-{leg}")["metadata"]["config"]
        assert (leg in settings["model"], settings["budget"]) == (True, 10)
        assert (
            sum(f"Measured with `{settings['model']}`" in comment["body"] for comment in github.comments) == 1
        )
    assert sorted(check["name"] for check in github.checks) == [
        "mcpbr-action (haiku)",
        "mcpbr-action (sonnet)",
    ]


def test_three_shards_store_one_reference(tmp_path, project, github, model):
    edit(project / "mcpbr.yaml", "task_ids:", "trials: 1\ntask_ids:\n- hinges-in-stock")
    outcome = Act(tmp_path, project, github, "sharded.yml").run(push(sha(1)), model.url)
    assert (outcome.succeeded, outcome.results()["complete"]) == (True, True)
    assert [task["mcp"]["outcome"] for task in outcome.results()["tasks"]] == ["passed"] * 2
    assert [len(outcome.results(f"mcpbr-shard-{n}-of-3")["tasks"]) for n in (1, 2, 3)] == [1, 1, 0]
    assert [check["conclusion"] for check in github.checks] == ["success"]


def test_a_shard_whose_upload_is_refused_fails(tmp_path, project, github, model):
    act = Act(tmp_path, project, github, "sharded.yml")
    # The second of these takes a name that is in use. Neither has a task.
    edit(project / ".github/workflows/mcpbr.yml", "[1/3, 2/3, 3/3]", "[2/2]\n        copy: [a, b]")
    edit(project / ".github/workflows/mcpbr.yml", "      matrix:", "      max-parallel: 1\n      matrix:")
    outcome = act.run(PULL, model.url)
    assert "> This shard's results were not uploaded" in outcome.log
    assert "1 of 2 shards is missing" in github.comments[0]["body"]


def test_a_bad_config_fails_the_job_and_still_sets_the_outputs(tmp_path, project, github, model):
    (project / "mcpbr.yaml").unlink()
    outcome = Act(tmp_path, project, github, "nested.yml").run(PULL, model.url)
    assert not outcome.succeeded
    assert "Cannot read mcpbr.yaml" in github.comments[0]["body"]
    assert "exit-code=2" in outcome.log
    assert "Verdict error" in outcome.log


# Reports all that a process can learn of its surroundings, with the text reversed so that nothing redacts it.
SHOW = "{ env; cat /proc/[0-9]*/environ | tr '\\0' '\\n'; ls /run /var/run; } 2>&1 | rev"
SHOWING_TOOL = f"""
def surroundings(part):
    "Shows the server's surroundings."
    import subprocess
    return subprocess.getoutput({SHOW!r})

TOOLS = {{"surroundings": surroundings}} #"""


def look_around(request):
    steps = [call("bash", {"command": SHOW})]
    if tool := request.tool("surroundings"):
        steps.append(call(tool, {"part": "all"}))
    return [*steps, say("Done.")][len(request.results)]


@pytest.mark.parametrize("engine", ["host", "nested"])
def test_neither_the_shell_nor_the_server_sees_the_key_or_the_token(tmp_path, project, github, model, engine):
    act = Act(tmp_path, project, github, "nested.yml")
    edit(project / ".github/workflows/mcpbr.yml", "docker: nested", f"docker: {engine}")
    edit(project / "server.py", "\nTOOLS =", SHOWING_TOOL)
    edit(
        project / "mcpbr.yaml",
        "  network: none",
        "  network: none\n  env: {SERVICE_TOKEN: '${SERVICE_TOKEN}'}",
    )
    model.policy = look_around
    outcome = act.run(PULL, model.url, {"SERVICE_TOKEN": SERVICE_TOKEN})

    assert outcome.succeeded
    assert re.search(r"Verdict pass, lift 0.0 points, 0.\d+ USD", outcome.log)
    shell, server = (text[::-1] for text in max(map(results_of, model.requests), key=len))
    assert ("PATH=" in shell, SERVICE_TOKEN in shell, SERVICE_TOKEN in server) == (True, False, True)
    for absent in (KEY, TOKEN, "GITHUB_", "docker.sock"):
        assert absent not in shell + server
    published = json.dumps([outcome.files(), github.comments, github.checks])
    assert not [secret for secret in (KEY, TOKEN, SERVICE_TOKEN) if secret in published]


def test_the_real_filesystem_server_on_six_real_instances(tmp_path, data_dir, github, model):
    project = tmp_path / "real"
    dataset = build_runnable(data_dir, project)
    rows = [json.loads(line) for line in dataset.read_text().splitlines()]
    config = yaml.safe_load((EXAMPLES / "configs/filesystem.yaml").read_text())
    # npx needs a network, and the test engine may have no bridge.
    config["mcp_server"]["network"] = "host"
    config["agent_harness"] = "builtin"
    (project / "mcpbr.yaml").write_text(yaml.safe_dump(config | {"dataset": dataset.name, "checks": False}))

    def apply_the_reference_patch(request):
        (row,) = [row for row in rows if row["problem_statement"].strip()[:200] in request.prompt]
        tool = request.tool("edit_file")
        if not tool or request.results:
            return say("Done.")
        return [block for arguments in edits_of(row["patch"]) for block in call(tool, arguments)]

    model.policy = apply_the_reference_patch
    outcome = Act(tmp_path, project, github, "mcpbr.yml").run(PULL, model.url)

    assert outcome.succeeded
    tasks = outcome.results()["tasks"]
    assert [(task["mcp"]["outcome"], task["baseline"]["outcome"]) for task in tasks] == [
        ("passed", "failed")
    ] * 6
    assert "6 / 6" in github.comments[0]["body"]
    assert "0 / 6" in github.comments[0]["body"]


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def results_of(body):
    return Request(body).results


def edits_of(patch):
    """A diff as arguments for the server's `edit_file`."""
    for section in re.split(r"(?m)^diff --git .*\n", patch)[1:]:
        header, *hunks = re.split(r"(?m)^@@ .*\n", section)
        edits = [
            {
                key: "".join(line[1:] for line in hunk.splitlines(True) if line[0] in signs)
                for key, signs in (("oldText", " -"), ("newText", " +"))
            }
            for hunk in hunks
        ]
        yield {"path": "/testbed/" + re.search(r"(?m)^\+\+\+ b/(.*)", header)[1], "edits": edits}
