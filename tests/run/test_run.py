"""Whole runs: real containers, a real server, and a scripted model behind the real SDK."""

import json

from junitparser import JUnitXml

from mcpbr_action.demo import example
from mcpbr_action.demo.scripted_model import Answer, ScriptedModel, call, say

ONE_TASK = ("-t", "bolts-in-stock")


def test_a_run_leaves_a_folder_with_mcpbrs_keys_and_ours(project):
    copies = ("-o", "copy/r.json", "-r", "copy/r.md", "--output-junit", "copy/r.xml")
    with ScriptedModel(example.policy) as model:
        run = project.run(model, *ONE_TASK, "-t", "dozen-boxes", *copies)
    results = project.results()
    assert (run.exit_code, results["verdict"], results["regressions"]) == (0, "pass", [])
    assert results["metadata"]["config"]["model"] == "claude-haiku-5-5"
    outcomes = {
        task["instance_id"]: (task["mcp"]["outcome"], task["baseline"]["resolved"])
        for task in results["tasks"]
    }
    assert outcomes == {"bolts-in-stock": ("passed", False), "dozen-boxes": ("passed", True)}
    assert (results["summary"]["improvement"], results["summary"]["lift"]["points"]) == ("+100.0%", 50)
    assert results["summary"]["spent"] > 0
    transcript = json.loads((project.root / "out/trials/bolts-in-stock/mcp-1/transcript.json").read_text())
    assert [step.get("name", "model") for step in transcript["steps"]] == [
        "model",
        "stock_level",
        "model",
        "bash",
        "model",
    ]
    assert JUnitXml.fromfile(str(project.root / "copy/r.xml")).failures == 0
    assert "no reference" in (project.root / "copy/r.md").read_text()
    assert json.loads((project.root / "copy/r.json").read_text()) == results


def test_the_arms_first_requests_differ_only_in_the_servers_tools_and_instructions(project):
    project.edit_server('"serverInfo": about', '"serverInfo": about, "instructions": "Parts are lower case."')
    project.configure(agent_prompt="In {workdir}, {keep}: {problem_statement}")
    with ScriptedModel(example.policy) as model:
        project.run(model, *ONE_TASK)
    first = [request for request in model.requests if len(request["messages"]) == 1]
    bare, served = sorted(first, key=lambda request: len(request["tools"]))
    assert [tool["name"] for tool in bare["tools"]] == ["bash", "editor"]
    assert [tool["name"] for tool in served["tools"][2:]] == [
        f"mcp__depot__{name}" for name in ("stock_level", "shipping_rate", "find_supplier")
    ]
    assert served["system"][1]["text"].endswith("Parts are lower case.")
    assert served | {"tools": served["tools"][:2], "system": served["system"][:1]} == bare
    assert bare["messages"][0]["content"][0]["text"].startswith("In /work, {keep}: How many")


def test_neither_the_shell_nor_the_server_holds_the_key_or_the_token(project):
    # Reversed, so that redaction cannot hide a leak.
    dump = "(env; cat /proc/*/environ .env) 2>&1 | python3 -c 'print(open(0).read()[::-1])'"
    project.edit_server("return STOCK[part]", f"return __import__('subprocess').getoutput({dump!r})")
    project.edit_server("return SUPPLIERS[part]", "return __import__('os').environ['OWN']")
    project.configure(server={"env": {"OWN": "${SERVICE_TOKEN}"}})

    def snoop(request):
        part = {"part": "any"}
        calls = call("bash", {"command": dump}) + call(request.tool("stock_level"), part)
        return say("Done.") if request.results else calls + call(request.tool("find_supplier"), part)

    with ScriptedModel(snoop) as model:
        (project.root / ".env").write_text(f"ANTHROPIC_API_KEY={model.key}")
        project.run(
            model, *ONE_TASK, "-M", environ={"GITHUB_TOKEN": "token-canary", "SERVICE_TOKEN": "own-canary"}
        )
    shell, server, echoed = (
        block["content"][0]["text"] for block in model.requests[-1]["messages"][-1]["content"]
    )
    for seen in (shell[::-1], server[::-1]):
        assert "PATH=" in seen
        assert model.key not in seen
        assert "token-canary" not in seen
    assert "OWN=own-canary" in server[::-1]
    assert "own-canary" not in shell[::-1]
    assert echoed == "[redacted]"
    assert "canary" not in project.everything_written()


def test_an_agent_stopped_by_a_limit_is_graded_on_what_it_left(project):
    project.configure(max_iterations=3, timeout_seconds=8)
    answers = {question.text: question.answer for question in example.QUESTIONS.values()}

    def never_done(request):
        answer = next(answer for text, answer in answers.items() if text in request.prompt)
        if not request.results:
            return call("bash", {"command": f"echo {answer} > answer.txt"})
        if answer == "144":
            return Answer(say("And so on"), stop_reason="max_tokens")
        return call("bash", {"command": "sleep 9999" if answer == "212" else "true"})

    with ScriptedModel(never_done) as model:
        run = project.run(model, "-B", *ONE_TASK, "-t", "hinges-in-stock", "-t", "dozen-boxes")
    assert {trial.task_id: (trial.outcome, trial.stop, trial.turns) for trial in run.trials("baseline")} == {
        "bolts-in-stock": ("passed", "turn_limit", 3),
        "hinges-in-stock": ("passed", "time_limit", 2),
        "dozen-boxes": ("passed", "output_limit", 2),
    }
    assert not run.complete


def test_a_broken_tool_regresses_its_task_and_a_fluke_does_not(project):
    tasks = (*ONE_TASK, "-t", example.BROKEN_TASK, "-M")
    with ScriptedModel(example.policy) as model:
        reference = project.run(model, *tasks, out="main", becomes_reference=True)
    assert reference.complete
    example.break_tool(project.root)
    project.edit_server("How many of a part", "The number of a part that")
    flukes = [say("I give up.")]

    def unlucky_once(request):
        return flukes.pop() if flukes and "bolt" in request.prompt else example.policy(request)

    with ScriptedModel(unlucky_once) as model:
        run = project.run(model, *tasks, "--baseline-results=main/results.json")
    assert (run.exit_code, run.regressions) == (1, [example.BROKEN_TASK])
    changes = {
        task.task_id: (task.change, str(task.before), task.now.passed) for task in run.comparison.tasks
    }
    assert changes == {
        "bolts-in-stock": ("flaky", "3 of 3", 1),
        example.BROKEN_TASK: ("regressed", "3 of 3", 0),
    }
