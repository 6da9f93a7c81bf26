"""What no config file can ask for: follow-ups, odd results, and a CLI that loses the server."""

import json
from contextlib import asynccontextmanager
from dataclasses import replace

import anyio
import pytest

from mcpbr_action.agents.claude_code.download import npm_settings
from mcpbr_action.agents.claude_code.launch import CliSettings
from mcpbr_action.agents.claude_code.session import Calls, check_opening
from mcpbr_action.agents.harnesses import HARNESSES
from mcpbr_action.agents.interface import Assignment
from mcpbr_action.config.settings import Config
from mcpbr_action.demo.scripted_model import Request, ScriptedModel, call, say
from mcpbr_action.model.backend import ModelRequest
from mcpbr_action.model.gateway import Gateway, Meter
from mcpbr_action.model.tools import AgentTool
from mcpbr_action.record.base import Location
from mcpbr_action.record.messages import Usage
from mcpbr_action.record.transcript import Reply, ToolResult
from mcpbr_action.replay.clock import Clock
from mcpbr_action.replay.conversation import Conversation
from mcpbr_action.sandbox.interface import Environment
from mcpbr_action.tasks.task import Task
from mcpbr_action.util.errors import InfraError
from mcpbr_action.util.masks import Masks
from mcpbr_action.util.secrets import Redactor

pytestmark = [pytest.mark.anyio, pytest.mark.timeout(900)]

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="


async def look_up(arguments):
    if "picture" in arguments:
        source = {"type": "base64", "media_type": "image/png", "data": PIXEL}
        return ToolResult(content=[{"type": "image", "source": source}])
    return ToolResult.of(arguments["word"] * arguments.get("times", 1), is_error="fail" in arguments)


LOOKUP = AgentTool("mcp__s__lookup", "Looks up.", {"type": "object"}, look_up)
TASK = Task("one", "Begin.", None, "", Location(path="task"))
ASSIGNMENT = Assignment(TASK, "Begin.", None, None, 2, [LOOKUP], "", "s", "", [], None, None)


@asynccontextmanager
async def equipped(engine, image, replies, provider="anthropic"):
    config, script = Config(mcp_server={"command": "unused"}), iter(replies)
    agent = HARNESSES["claude-code"].make(config.model_copy(update={"provider": provider}), engine, {}, print)
    with ScriptedModel(lambda request: next(script)) as model:
        gateway = Gateway(config, model.environ)
        talk = Conversation(gateway, Meter(), Clock(600), Masks(Redactor()), None)
        async with engine.sandbox(await agent.equip(Environment(image, workdir="/work"))) as sandbox:
            yield agent, replace(ASSIGNMENT, sandbox=sandbox, model=talk, observed=talk.observed), model
        await gateway.aclose()


async def solve(engine, image, replies, **fields):
    async with equipped(engine, image, replies) as (agent, assignment, model):
        return await agent.solve(replace(assignment, **fields)), model.requests


async def test_when_time_is_up_its_command_is_killed_and_a_detached_service_is_not(engine, base_image):
    commands = ["nohup sleep 9998 >/dev/null 2>&1 &", "(touch begun; exec tail -f /dev/null -n 9999); true"]
    replies = [call("Bash", {"command": command}) for command in commands]
    async with equipped(engine, base_image, replies) as (agent, assignment, _):
        async with anyio.create_task_group() as trial:
            trial.start_soon(agent.solve, assignment)
            await assignment.sandbox.run("until [ -e begun ]; do sleep 0.2; done", timeout=600)
            trial.cancel_scope.cancel()
        left = (await assignment.sandbox.run("cat /proc/[0-9]*/cmdline; ls -A /tmp", timeout=120)).output
    assert "9998" in left and "9999" not in left and "claude" not in left


async def test_each_follow_up_continues_the_conversation_with_turns_of_its_own(engine, base_image):
    task = replace(TASK, follow_ups=["Und jetzt: 日本語?"], shell_setup="export GREETING='hi there'")
    echo = {"command": "echo $GREETING"}
    replies = [call("Bash", echo), say("First."), call("Bash", echo), say("Second.")]
    stop, requests = await solve(engine, base_image, replies, task=task)
    assert (stop, len(requests), Request(requests[-1]).results) == ("finished", 4, ["hi there"] * 2)
    said = json.dumps(requests[2]["messages"], ensure_ascii=False)
    assert said.index("Begin.") < said.index("First.") < said.index("Und jetzt: 日本語?")


@pytest.mark.parametrize(("provider", "experimental"), [("anthropic", True), ("bedrock", False)])
async def test_experimental_features_go_to_anthropic_alone(engine, base_image, provider, experimental):
    async with equipped(engine, base_image, [say("Done.")], provider) as (agent, assignment, model):
        assert await agent.solve(assignment) == "finished"
    assert ("context_management" in model.requests[0]) == experimental


async def test_errors_pictures_and_long_results_pass_the_relays(engine, base_image):
    asked = [{"word": "nope", "fail": 1}, {"picture": 1}, {"word": "é\n", "times": 15_000}]
    asked += [{"word": "long ", "times": 17_000}]
    calls = [use for arguments in asked for use in call(LOOKUP.name, arguments)]
    stop, requests = await solve(engine, base_image, [calls, say("Done.")])
    results = next(m for m in reversed(requests[1]["messages"]) if m["role"] == "user")["content"]
    assert stop == "finished" and len(requests) == 2 and results[0]["is_error"]
    assert results[1]["content"][0]["type"] == "image"
    assert (
        Request(requests[1]).results[2].count("é") == 15_000
        and "long long" in Request(requests[1]).results[3]
    )


@pytest.mark.parametrize(
    ("servers", "offered"),
    [
        ([{"name": "s", "status": "pending"}], [LOOKUP.name]),
        ([], [LOOKUP.name]),
        ([{"name": "s", "status": "connected"}, {"name": "other", "status": "connected"}], [LOOKUP.name]),
        ([{"name": "s", "status": "connected"}], ["Bash"]),
    ],
)
@pytest.mark.parametrize("tool_search", [False, True])
def test_a_trial_without_its_server_or_its_tools_is_an_error(servers, offered, tool_search):
    start = {"claude_code_version": "1.0.0", "mcp_servers": servers, "tools": [LOOKUP.name]}
    request = ModelRequest([], 1, tools=[{"name": name, "defer_loading": tool_search} for name in offered])
    with pytest.raises(InfraError, match=r"did not (connect|offer)"):
        check_opening(ASSIGNMENT, CliSettings("1.0.0", "model", tool_search), start, request)


async def test_a_call_that_the_cli_keeps_from_the_server_is_an_error():
    calls = Calls(ASSIGNMENT)
    uses = call(LOOKUP.name, {"word": "a"}) + call(LOOKUP.name, {"word": "b"})
    calls.expect(Reply(content=uses, stop_reason="tool_use", usage=Usage()))
    await calls.served(LOOKUP).call({"word": "a"})
    calls.settle({"content": [{"type": "tool_result", "tool_use_id": uses[0]["id"], "content": "a"}]})
    denied = {"type": "tool_result", "tool_use_id": uses[1]["id"], "content": "Denied.", "is_error": True}
    with pytest.raises(InfraError, match="did not pass a call of mcp__s__lookup"):
        calls.settle({"content": [denied]})


def test_only_npms_own_settings_reach_the_container_that_fetches(tmp_path):
    (tmp_path / "ca.pem").write_text("certificate")
    (tmp_path / ".npmrc").write_text(f'cafile = "{tmp_path}/ca.pem"\r\n_authToken=${{NPM_TOKEN}}\r\n')
    environ = {"HOME": str(tmp_path), "NPM_TOKEN": "t", "NPM_CONFIG_REGISTRY": "r", "ANTHROPIC_API_KEY": "k"}
    variables, files = npm_settings(environ)
    assert files[variables.pop("npm_config_cafile")] == b"certificate"
    assert b"_authToken" in files[variables.pop("npm_config_userconfig")]
    assert variables == {"NPM_TOKEN": "t", "npm_config_registry": "r"}
