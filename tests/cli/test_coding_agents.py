"""Check, fix and check again: through `mcp`, and through the plugin in the real Claude Code."""

import json
import os
import re
import subprocess
from contextlib import asynccontextmanager

import mcp
import pytest
import yaml

from mcpbr_action import __version__
from mcpbr_action.cli.mcp.tools import CheckTools
from tests.cli.test_check import POISON, SERVER, START
from tests.support.machine import docker_environ
from tests.support.project import COMMAND
from tests.support.real_clients import container
from tests.support.real_clients.clients import CLIENTS

ROOT = container.ROOT
SKILL = ROOT / "plugin/skills/check-mcp-server/SKILL.md"
NO_PARAMETERS = '"properties": {}'
NO_ITEMS = '"properties": {"ids": {"type": "array", "description": "Which orders."}}'


def commit_all(folder):
    who = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for words in (["init"], ["add", "."], [*who, "commit", "-m", "Start"]):
        subprocess.run(["git", *words], cwd=folder, env={"PATH": os.environ["PATH"]}, check=True)


@asynccontextmanager
async def agent(folder, **env):
    started = mcp.StdioServerParameters(command=COMMAND, args=["mcp"], cwd=folder, env=env)
    async with mcp.Client(started) as client:

        async def call(name, fails=False, **arguments):
            result = await client.call_tool(name, arguments)
            assert result.is_error == fails, result.content[0].text
            return result.content[0].text

        yield call


@pytest.mark.anyio
async def test_an_agent_learns_what_a_client_loses_and_that_its_edit_mended_it(tmp_path):
    (tmp_path / "server.py").write_text(SERVER.replace(NO_PARAMETERS, NO_ITEMS))
    async with agent(tmp_path) as call:
        assert "api-rejects-schema" not in await call("grade_server", target=START, clients=["claude-code"])
        first = await call("grade_server", target=START)
        assert "api-rejects-schema" in first and "Since the last" not in first
        assert "every request fails" in await call("show_client_view", client="vscode", tool="get_order")
        assert '"items"' in await call("show_client_view", client="codex")

        (tmp_path / "server.py").write_text(SERVER)
        assert re.search("Gone: .*api-rejects-schema in get_order", await call("grade_server", target=START))
        (tmp_path / "server.py").write_text(SERVER.replace("get_order", "get_sale"))
        assert "1 tool no longer listed: get_order" in await call("grade_server", target=START)


@pytest.mark.anyio
async def test_arguments_as_clients_send_them_are_taken_and_wrong_ones_are_named(tmp_path):
    (tmp_path / "server.py").write_text(SERVER)
    async with agent(tmp_path) as call:
        blanks = {"config": "", "server": None, "clients": [], "sealed": False, "wait_for_previous": True}
        assert "PASS" in await call("grade_server", target=START, **blanks)
        assert "use claude-code, codex" in await call("grade_server", True, target=START, clients=["emacs"])
        assert "true or false" in await call("grade_server", True, target=START, sealed="yes")
        assert "`client` must be given" in await call("show_client_view", True)
        assert "Give a TARGET" in await call("grade_server", True)
        assert "No server has been graded" in await call("propose_fixes")


@pytest.mark.anyio
async def test_only_a_sealed_grade_calls_a_tool_that_writes(tmp_path):
    broken = SERVER.replace('"readOnlyHint": True', '"readOnlyHint": False').replace(
        '"A-17"', "open('x', 'w').nmae"
    )
    (tmp_path / "server.py").write_text(broken)
    async with agent(tmp_path, **docker_environ()) as call:
        assert "nmae" not in await call("grade_server", target="python3 server.py")
        assert "error  crash  get_order" in await call(
            "grade_server", target="python3 server.py", sealed=True
        )
    assert not (tmp_path / "x").exists()


@pytest.mark.anyio
async def test_a_fix_that_breaks_callers_fails_against_the_last_commit(tmp_path):
    (tmp_path / "server.py").write_text(SERVER)
    commit_all(tmp_path)
    (tmp_path / "server.py").write_text(SERVER.replace("get_order", "get_sale"))
    async with agent(tmp_path) as call:
        assert "error  breaking-change  get_order" in await call("grade_server", target=START, against="HEAD")


def test_claude_code_validates_and_installs_the_plugin_and_runs_the_loop_with_it():
    claude, prefix = CLIENTS["claude-code"], "mcp__plugin_mcpbr-action_checks"
    sound, path = "Return the newest order.", "/tmp/project/server.py"
    grade = (f"{prefix}__grade_server", {"target": "python3 server.py"})
    calls = [
        ("Skill", {"skill": "mcpbr-action:check-mcp-server"}),
        grade,
        (f"{prefix}__propose_fixes", {}),
        ("Read", {"file_path": path}),
        ("Edit", {"file_path": path, "old_string": POISON, "new_string": sound}),
        grade,
    ]
    set_up = [
        "validate --strict /checkout",
        "validate --strict /checkout/plugin",
        "marketplace add /checkout",
        "install mcpbr-action@mcpbr-action",
    ]
    requests = claude.play(
        {},
        calls,
        {path: SERVER.replace(sound, POISON)},
        f"--allowedTools={prefix},Skill,Edit",
        first=[[container.program(claude.binary), "plugin", *words.split()] for words in set_up],
        # The image has the command, and this makes it the checkout's.
        env={"PYTHONPATH": "/checkout/src"},
    )
    _, before, fixes, _, _, after = map(claude.result, requests[1:])
    assert "Never clear a finding by adding a waiver" in json.dumps(requests[1])
    assert "FAIL" in before and "[error] server.py:3, tool get_order" in fixes
    assert re.match(r"Since the last grade: [1-9] gone, 0 new", after) and "\nPASS" in after


def test_the_skill_is_portable_and_names_only_tools_and_arguments_that_exist():
    _, head, body = SKILL.read_text().split("---\n", 2)
    fields = yaml.safe_load(head)
    assert fields.keys() <= {"name", "description", "license", "compatibility", "metadata"}
    assert fields["name"] == SKILL.parent.name and len(fields["description"]) <= 1024
    tools = CheckTools({}).tools()
    names = {tool.name for tool in tools}
    arguments = {name for tool in tools for name in tool.input_schema["properties"]}
    assert names <= set(re.findall(r"`([a-z_]+)[`:]", body)) <= names | arguments


def test_the_plugin_has_the_version_of_the_command():
    assert json.loads((ROOT / "plugin/.claude-plugin/plugin.json").read_text())["version"] == __version__


def test_nothing_tells_users_to_fetch_us_by_name_from_a_registry():
    by_name = re.compile(r"\b(?:(?:pip3?|pipx|npm|tool) (?:install|run)|uv add|uvx|npx)(?: +-\S+)* +\W?mcpbr")
    assert by_name.search("pip install -U 'mcpbr-action[all]'")
    patterns = (
        "README.md",
        "docs/*.md",
        "plugin/**/*.md",
        "plugin/.mcp.json",
        "src/**/*.py",
        "examples/**/*.y*ml",
    )
    assert not [file for each in patterns for file in ROOT.glob(each) if by_name.search(file.read_text())]
