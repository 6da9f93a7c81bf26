"""mcpbr's server options and log flags, through whole runs."""

import json

from mcpbr_action.demo import example
from mcpbr_action.demo.scripted_model import ScriptedModel, say

ONE_TASK = ("-t", "bolts-in-stock")


def test_setup_command_runs_before_the_server_with_placeholders_and_variables(project):
    project.edit_server("return STOCK[part]", "return open('/tmp/index').read()")
    setup = 'echo {instance_id} {workdir} "$MCPBR_INSTANCE_ID" "$MODE" > /tmp/index'
    project.configure(server={"setup_command": setup, "env": {"MODE": "full"}})
    with ScriptedModel(example.policy) as model:
        project.run(model, *ONE_TASK, "-M", "-l", "logs.jsonl", "--log-dir", "logs")
    seen = "bolts-in-stock /work bolts-in-stock full"
    assert seen in json.dumps(model.requests[1]["messages"][-1])
    [line] = (project.root / "logs.jsonl").read_text().splitlines()
    assert (project.root / "logs/bolts-in-stock-mcp-1.json").read_text().strip() == line
    assert seen in json.dumps(json.loads(line)["transcript"])


def test_a_setup_command_that_fails_is_the_servers_fault(project):
    project.configure(server={"setup_command": "echo no index >&2; exit 9"})
    with ScriptedModel(example.policy) as model:
        run = project.run(model, *ONE_TASK)
    assert (run.exit_code, model.requests) == (1, [])
    assert "`setup_command` exited with status 9" in run.problems[0].detail
    assert "no index" in run.problems[0].log


def test_options_for_one_arm_reach_that_arm_alone_and_the_report_says_so(project):
    project.configure(server={"system_prompt_append": "Ask the depot.", "disallowed_native_tools": ["Bash"]})
    with ScriptedModel(lambda request: say("Done.")) as model:
        project.run(model, *ONE_TASK)
    bare, served = sorted(model.requests, key=lambda request: len(request["tools"]))
    assert [("Ask the depot." in json.dumps(each["system"])) for each in (bare, served)] == [False, True]
    assert [each["tools"][0]["name"] for each in (bare, served)] == ["bash", "editor"]
    summary = (project.root / "out/summary.md").read_text().replace("\\", "")
    assert "system_prompt_append" in summary
    assert "disallowed_native_tools" in summary
