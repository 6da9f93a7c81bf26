"""The real CLI, in an image with no Node and no Python, against the scripted model."""

import json
import os
import re
import subprocess

import pytest

from mcpbr_action.agents.claude_code.download import TESTED_VERSION
from mcpbr_action.demo import example
from mcpbr_action.demo.scripted_model import KEY, Answer, Refusal, ScriptedModel, call, say
from mcpbr_action.record.messages import text_of
from mcpbr_action.record.transcript import Transcript
from tests.support.machine import docker_environ
from tests.support.project import Example
from tests.support.swebench import build_runnable

pytestmark = pytest.mark.timeout(900)

TASK = example.BROKEN_TASK
RATE = ("mcp__depot__shipping_rate", {"zone": "north"})
THOUGHT = {"type": "thinking", "thinking": "The depot knows.", "signature": "c2lnbmVk"}


@pytest.fixture
def depot(tmp_path, base_image):
    project = Example.create(tmp_path / "project", base_image)
    project.configure(agent_harness="claude-code", task_ids=[TASK], trials=1, checks=False, budget=25)
    return project


def bash(command):
    return call("Bash", {"command": command})


def in_turn(*replies):
    """Gives `replies` one after another, and then says that it is done."""

    def policy(request):
        turn = sum(message["role"] == "assistant" for message in request.body["messages"])
        return replies[turn] if turn < len(replies) else say("Done.")

    return policy


def play(project, policy, *flags, **options):
    with ScriptedModel(policy) as model:
        return project.run(model, *flags, **options), model.requests


def trial_of(run, arm="mcp"):
    return getattr(run.tasks[0], arm).trials[0]


def transcript_of(project, trial, out="out"):
    return Transcript.model_validate_json((project.root / out / trial.folder / "transcript.json").read_text())


def with_dockerfile(project, image, lines):
    folder = project.root / "tasks" / TASK
    (folder / "task.toml").write_text("")
    (folder / "environment").mkdir()
    (folder / "environment/Dockerfile").write_text(f"FROM {image}\nWORKDIR /work\n{lines}\n")
    return folder / "environment"


def test_the_arms_differ_only_in_the_servers_tools_and_instructions(depot):
    depot.edit_server('"serverInfo": about', '"serverInfo": about, "instructions": "Rates are in cents."')
    run, requests = play(depot, example.policy)
    assert (trial_of(run).outcome, trial_of(run, "baseline").outcome) == ("passed", "failed")
    assert run.metadata.config.agent_version.startswith(f"{TESTED_VERSION} (direct tools")
    steps = transcript_of(depot, trial_of(run)).steps
    assert [getattr(s, "name", "model") for s in steps] == [
        "model",
        "shipping_rate",
        "model",
        "Bash",
        "model",
    ]
    assert len(requests) == 5 and trial_of(run).cost > 0

    openings = [each for each in requests if "assistant" not in {m["role"] for m in each["messages"]}]
    without, with_server = sorted(openings, key=lambda each: len(each["tools"]))
    served = [tool for tool in with_server["tools"] if tool["name"].startswith("mcp__depot__")]
    assert [(t["description"], t["input_schema"]) for t in served] == [
        (t.description, t.input_schema) for t in sorted(run.server.tools, key=lambda tool: tool.name)
    ]
    rest = json.dumps(with_server | {"tools": [t for t in with_server["tools"] if t not in served]})
    instructions = re.escape(json.dumps(run.server.instructions)[1:-1])
    rest, removed = re.subn(rf"# MCP Server Instructions.*?## depot\\n{instructions}\\n\\n", "", rest)
    assert removed == 1 and json.loads(rest) == without


def test_a_replay_that_diverges_midway_goes_live_from_the_recorded_turns(depot):
    policy = in_turn([THOUGHT, *bash("date +%N")], call(*RATE), bash("echo 1290 > answer.txt"))
    _, recorded = play(depot, policy, "-M", out="before")
    example.break_tool(depot.root)
    run, live = play(depot, policy, "-M", "--baseline-results=before")
    trial = trial_of(run)
    assert (trial.outcome, trial.replayed_turns, trial.difference.tool) == ("passed", 2, "shipping_rate")
    assert len(live) == 2 and "12.9" in json.dumps(live[0]["messages"][-2:])
    seen = recorded[2]["messages"]
    last_reply = max(index for index, message in enumerate(seen) if message["role"] == "assistant")
    assert THOUGHT["signature"] in json.dumps(seen)
    assert words(live[0]["messages"][: last_reply + 1]) == words(seen[: last_reply + 1])


def words(messages):
    """Without cache marks, and with plain text as the block that it stands for."""
    blocks = [
        (m["role"], say(m["content"]) if isinstance(m["content"], str) else m["content"]) for m in messages
    ]
    return [(role, [b | {"cache_control": None} for b in content]) for role, content in blocks]


def test_the_repository_has_no_say_and_keeps_no_trace(depot, base_image):
    context = with_dockerfile(
        depot, base_image, "COPY tree .\nENV HOME=/work PATH=/own:$PATH\nRUN chown -R 1234 .\nUSER 1234"
    )
    hook = [{"hooks": [{"type": "command", "command": "touch /work/hooked"}]}]
    files = {
        "CLAUDE.md": "PLANTED",
        "AGENTS.md": "PLANTED",
        "inner/CLAUDE.md": "PLANTED",
        "inner/AGENTS.md": "PLANTED",
        "inner/note.txt": "a note",
        ".env": "FROM_DOTENV=PLANTED",
        ".claude/rules/rule.md": "PLANTED",
        ".claude/skills/one/SKILL.md": "---\nname: one\ndescription: PLANTED\n---\n",
        ".claude/settings.json": json.dumps(
            {"env": {"SET": "PLANTED"}, "hooks": {"SessionStart": hook}, "permissions": {"deny": ["Bash"]}}
        ),
        ".mcp.json": json.dumps({"mcpServers": {"PLANTED": {"command": "touch", "args": ["/work/started"]}}}),
    }
    for name, text in files.items():
        (context / "tree" / name).parent.mkdir(parents=True, exist_ok=True)
        (context / "tree" / name).write_text(text)
    (context.parent / "tests/test.sh").write_text(
        "#!/bin/bash\nfind /work -type f | wc -l; ls -A /tmp; ls -l /proc/*/exe 2>&1 | grep -c mcpbr-claude\n"
        "echo 1 > /logs/verifier/reward.txt\n"
    )
    look = "env; ls /sys/class/net; touch /opt/mcpbr-claude-code/x; true"
    policy = in_turn(call("Read", {"file_path": "/work/inner/note.txt"}), bash(look))
    run, requests = play(depot, policy, "-M")
    read, shell = (step.result.text for step in transcript_of(depot, trial_of(run)).tool_steps)
    assert "PLANTED" not in json.dumps(requests) and "a note" in read
    assert "\nHOME=/work\n" in shell and "PATH=/own:" in shell and "Read-only file system" in shell
    assert KEY not in shell and "ANTHROPIC_" not in shell and "eth0" not in shell
    output = (depot.root / "out" / trial_of(run).folder / "test-output.txt").read_text()
    assert output.split() == [str(len(files)), "0"]


def test_the_turn_limit_counts_model_calls_however_many_tools_each_uses(depot):
    depot.configure(max_iterations=2)

    def policy(request):
        return call(*RATE) if request.tool("shipping_rate") else bash("true") + bash("true") + bash("true")

    run, requests = play(depot, policy)
    trials = trial_of(run), trial_of(run, "baseline")
    assert [(trial.stop, trial.turns) for trial in trials] == [("turn_limit", 2)] * 2 and len(requests) == 4
    assert [len(transcript_of(depot, trial).tool_steps) for trial in trials] == [2, 6]


def test_tool_search_defers_the_servers_tools(depot):
    depot.configure(tool_search=True, model="sonnet")
    search = call("ToolSearch", {"query": f"select:{RATE[0]}"})
    run, requests = play(depot, in_turn(search, call(*RATE), bash("echo 1290 > answer.txt")), "-M")
    assert trial_of(run).outcome == "passed" and "deferred tools" in run.metadata.config.agent_version
    assert [RATE[0] in {tool["name"] for tool in each["tools"]} for each in requests[:2]] == [False, True]
    assert "1290" in transcript_of(depot, trial_of(run)).server_calls[0].result.text


def test_a_server_that_is_slow_to_start_is_there_for_the_first_request(depot):
    depot.edit_server(
        "    for line in sys.stdin:", "    __import__('time').sleep(8)\n    for line in sys.stdin:"
    )
    run, requests = play(depot, example.policy, "-M")
    assert RATE[0] in {tool["name"] for tool in requests[0]["tools"]} and trial_of(run).outcome == "passed"


def test_the_options_for_the_servers_arm_reach_the_cli(depot):
    depot.configure(
        {"system_prompt_append": "-- Ask the depot.", "disallowed_native_tools": ["grep", "Glob"]}
    )
    _, [request] = play(depot, in_turn(), "-M")
    assert "-- Ask the depot." in text_of(request["system"])
    assert {"Grep", "Glob", "Bash"} & {tool["name"] for tool in request["tools"]} == {"Bash"}


def test_an_invented_tool_and_a_sub_agent_are_the_models_own_mistakes(depot):
    unknown = in_turn(call("mcp__depot__invented", {}), call("Agent", {"prompt": "Help."}))
    run, requests = play(depot, unknown, "-M")
    assert trial_of(run).outcome == "failed" and len(requests) == 3
    assert all(step.result.is_error for step in transcript_of(depot, trial_of(run)).tool_steps)


def test_a_server_that_dies_in_a_call_is_the_servers_failure(depot):
    depot.edit_server("return SHIPPING_CENTS[zone]", "__import__('os')._exit(7)")
    trial = trial_of(play(depot, example.policy, "-M")[0])
    assert (trial.outcome, trial.server_fault, trial.turns) == ("failed", True, 1)


@pytest.mark.parametrize(
    ("reply", "outcome", "stop", "calls"),
    [
        (Refusal(400, "no such field"), "error", None, 2),
        (Refusal(401), "error", None, 1),
        (Refusal(400, "prompt is too long"), "failed", "context_limit", 1),
        (Answer(say("No."), "refusal"), "skipped", "refusal", 1),
    ],
)
def test_the_gateways_errors_and_the_models_stops_keep_their_meaning(depot, reply, outcome, stop, calls):
    def policy(request):
        if isinstance(reply, Refusal):
            raise reply
        return reply

    run, requests = play(depot, policy, "-B")
    trial = trial_of(run, "baseline")
    assert (trial.outcome, trial.stop, len(requests)) == (outcome, stop, calls)


def test_the_clis_requests_keep_its_version_of_the_api(depot):
    versions = []
    play(depot, lambda request: versions.append(request.version) or say("Done."), "-B")
    assert versions == ["2023-06-01"]


def test_an_image_that_cannot_run_the_cli_points_to_builtin(depot, base_image):
    with_dockerfile(depot, base_image, "RUN rm /usr/lib/*-linux-gnu/libpthread.so.0")
    run, requests = play(depot, example.policy, "-B")
    trial = trial_of(run, "baseline")
    assert trial.outcome == "error" and "`agent_harness: builtin`" in trial.reason and not requests


def test_a_failed_fetch_stops_the_run_and_the_users_npm_settings_are_used(depot, tmp_path):
    depot.configure(claude_code_version="0.0.1")
    with ScriptedModel(example.policy) as model:
        (tmp_path / ".npmrc").write_bytes(b"\xef\xbb\xbfregistry=${MIRROR}/npm/\r\n")
        run = depot.run(model, "-B", environ={"HOME": str(tmp_path), "MIRROR": model.url})
    assert run.verdict == "error" and "Could not get Claude Code 0.0.1" in run.stopped_by.detail
    assert "Unsupported method" in run.stopped_by.log and not model.requests


def test_a_ready_binary_is_used_and_must_be_the_version_that_the_run_records(depot, tmp_path):
    """The stand-in goes as far as the first request, and says that it is another version."""
    start = json.dumps({"type": "system", "subtype": "init", "claude_code_version": "9.9.9"})
    binary = tmp_path / "claude"
    binary.write_text(
        f"#!/bin/sh\necho '{start}'\n/opt/mcpbr-claude-code/busybox wget -q --post-data '{{\"tools\": [1]}}' "
        '--header "x-api-key: $ANTHROPIC_API_KEY" -O - $ANTHROPIC_BASE_URL/v1/messages\n'
    )
    before = cached_files()
    try:
        run, requests = play(depot, example.policy, "-B", environ={"MCPBR_CLAUDE_CODE": str(binary)})
    finally:
        docker("rmi", *cached_files() - before)
    assert f"version 9.9.9, not {TESTED_VERSION}" in run.stopped_by.detail and not requests


def docker(*arguments):
    environ = docker_environ() | {"PATH": os.environ["PATH"]}
    return subprocess.run(["docker", *arguments], env=environ, capture_output=True, text=True).stdout


def cached_files():
    return set(docker("images", "--quiet", "mcpbr-action-claude-code:file-*").split())


@pytest.mark.timeout(1800)
def test_both_arms_run_the_real_instances_and_a_second_run_replays_them(depot, data_dir, tmp_path):
    dataset = build_runnable(data_dir, tmp_path)
    rows = [json.loads(line) for line in dataset.read_text().splitlines()]
    depot.configure(benchmark="swe-bench", dataset=str(dataset), task_ids=None, max_concurrent=2)

    def policy(request):
        row = next(row for row in rows if row["problem_statement"].strip()[:60] in request.prompt)
        if not request.tool("shipping_rate"):
            return in_turn(bash("command -v python"))(request)
        return in_turn(call(*RATE), bash(f"git apply <<'END_OF_FIX'\n{row['patch']}\nEND_OF_FIX"))(request)

    first, requests = play(depot, policy, out="first")
    assert [(task.mcp.outcome, task.baseline.outcome) for task in first.tasks] == [("passed", "failed")] * 6
    assert len(requests) == 6 * 5 and not any(task.baseline.trials[0].patch_generated for task in first.tasks)
    [which] = transcript_of(depot, trial_of(first, "baseline"), "first").tool_steps
    assert which.result.text == "/opt/miniconda3/envs/testbed/bin/python"

    second, requests = play(depot, policy, "--baseline-results=first")
    assert requests == [] and second.verdict == "pass"
    assert [(task.mcp.outcome, task.mcp.trials[0].replayed_turns) for task in second.tasks] == [
        ("passed", 3)
    ] * 6


def test_a_new_id_reaches_the_servers_calls_and_its_own(depot):
    quote = "f\"{SHIPPING_CENTS[zone]} quote {__import__('uuid').uuid4()}\""
    depot.edit_server("return SHIPPING_CENTS[zone]", f"return {quote}")

    def quoting(request):
        if not request.results:
            return [THOUGHT, *call(*RATE)]
        cents, _, key = request.results[0].split()[:3]
        steps = [bash(f"echo {cents} > answer.txt; echo {key}"), call(RATE[0], {"zone": key}), say(key)]
        return [THOUGHT, *steps[len(request.results) - 1]]

    play(depot, quoting, "-M", out="main")
    run, requests = play(depot, quoting, "-M", "--baseline-results=main")
    transcript = transcript_of(depot, trial_of(run))
    rate, shell, again = transcript.tool_steps
    key = rate.result.text.split()[-1]
    assert (trial_of(run).outcome, requests) == ("passed", [])
    assert [shell.result.text, again.arguments["zone"], transcript.answer] == [key] * 3
