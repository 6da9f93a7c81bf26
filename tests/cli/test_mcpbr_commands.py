"""`init`, the listings and `cleanup`."""

import json
import uuid

import docker
import pytest
import yaml

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.demo.scripted_model import ScriptedModel, call, say
from mcpbr_action.tasks.suite import load_suite
from tests.support.machine import docker_environ, leftovers
from tests.support.project import command
from tests.support.run_request import request_for

WORKFLOW = ".github/workflows/mcpbr.yml"


def list_servers(root, **servers):
    (root / ".mcp.json").write_text(json.dumps({"mcpServers": servers}), encoding="utf-8-sig")


def our_step(root):
    return yaml.safe_load((root / WORKFLOW).read_text())["jobs"]["mcpbr"]["steps"][-1]


def test_with_no_mcp_json_init_writes_an_example_and_never_overwrites(tmp_path):
    assert command("init", cwd=tmp_path).returncode == 0
    assert request_for([], {}, Checkout(tmp_path, confined=True)).project.config.benchmark == "swe-bench-lite"
    own = "mcp_server: {command: x, env: {A: '${OWN_KEY}', B: '${B:-b}'}}"
    (tmp_path / "mcpbr.yaml").write_text(own)
    assert command("init", cwd=tmp_path).returncode == 2
    (tmp_path / WORKFLOW).unlink()
    assert "Kept mcpbr.yaml" in command("init", cwd=tmp_path).stdout
    assert (tmp_path / "mcpbr.yaml").read_text() == own
    assert our_step(tmp_path)["env"] == {"OWN_KEY": "${{ secrets.OWN_KEY }}"}


def test_init_writes_scenarios_from_the_servers_own_tools_and_they_run(project):
    entry = {"command": "python3", "args": [str(project.root / "server.py")], "env": {"API_KEY": "canary-1"}}
    list_servers(project.root, depot=entry)
    result = command("init", "--force", cwd=project.root)
    assert "Wrote scenarios/starter.yaml" in result.stdout, result
    first = load_suite(request_for([], {"API_KEY": "canary-1"}, Checkout(project.root)).project).tasks[0]

    def look_up(request):
        return say("S-117") if request.results else call(request.tool("find_supplier"), {"part": "bolt-m6"})

    with ScriptedModel(look_up) as model:
        run = project.run(model, "-M", "-t", first.id, environ={"API_KEY": "canary-1"})
    assert run.tasks[0].mcp.tool_usage == {"find_supplier": 1}


def test_init_takes_a_command_before_mcp_json(project):
    list_servers(project.root, unrelated={"url": "http://127.0.0.1:9/mcp"})
    result = command("init", "--force", "API_KEY=canary-1 python3 server.py", cwd=project.root)
    assert "Wrote scenarios/starter.yaml" in result.stdout, result
    assert yaml.safe_load((project.root / "mcpbr.yaml").read_text())["mcp_server"] == {
        "command": "python3",
        "args": ["server.py"],
        "env": {"API_KEY": "${API_KEY}"},
    }
    for mistake in (["python3 server.py", "--server=unrelated"], [""]):
        assert command("init", "--force", *mistake, cwd=project.root).returncode == 2
    assert 'in quotes, as in: init "' in command("init", "python3", "server.py", cwd=project.root).stderr


def test_a_bad_value_of_a_flag_is_not_blamed_on_the_config(project):
    said = command("validate", "-b", "nope", cwd=project.root).stderr
    assert said.startswith("Error: On the command line, unknown benchmark `nope`.")


def test_init_puts_a_variable_in_place_of_every_secret(tmp_path):
    args = [
        *("-y", "@scope/server-filesystem@2025.1.14", "--max-old-space-size=4096", "--token", "canary"),
        *("--db-pass=canary", "postgres://app:canary@db/main", "ghp_canary0123456789abcdef"),
        *("--header", "Authorization: Bearer canary"),
    ]
    env = {"GITHUB_TOKEN": "canary-2", "DSN": "canary!", "DB_PASS": "canary", "LOG": "debug", "PORT": 80}
    remote = {"url": "https://example.com/mcp?k=canary", "headers": {"X-Key": "${KEY:-canary}"}}
    list_servers(tmp_path, local={"command": "npx", "args": args, "env": env}, remote=remote)
    assert "choose one with --server" in command("init", cwd=tmp_path).stderr
    for name in ("remote", "local"):
        result = command("init", "--force", "--no-start", f"--server={name}", cwd=tmp_path)
        written = (tmp_path / "mcpbr.yaml").read_text() + (tmp_path / WORKFLOW).read_text()
        assert (result.returncode, "canary" in written + result.stdout) == (0, False)
    secrets = dict.fromkeys(our_step(tmp_path)["env"], "given")
    server = request_for([], secrets, Checkout(tmp_path, confined=True)).project.config.mcp_server
    assert server.args == [
        *args[:4],
        "given",
        "--db-pass=given",
        "given",
        "given",
        "--header",
        "Authorization: Bearer given",
    ]
    assert server.env == dict.fromkeys(("GITHUB_TOKEN", "DSN", "DB_PASS"), "given") | {
        "LOG": "debug",
        "PORT": "80",
    }


def test_a_server_that_does_not_start_still_gets_its_config(tmp_path):
    list_servers(tmp_path, mine={"command": f"{tmp_path}/.venv/bin/python", "args": ["absent.py"]})
    (tmp_path / "requirements.txt").touch()
    result = command("init", cwd=tmp_path)
    assert (result.returncode, "No scenarios were written" in result.stdout) == (0, True)
    config = request_for([], {}, Checkout(tmp_path)).project.config
    assert (config.benchmark, config.mcp_server.command) == ("none", ".venv/bin/python")
    assert config.mcp_server.build.endswith("pip install -r requirements.txt")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("{]", "is not valid JSON"),
        ("[]", "lists no server"),
        ('{"servers": {"a": {"args": 1}}}', "`a`: `args`"),
    ],
)
def test_a_bad_mcp_json_is_named_and_nothing_is_written(tmp_path, content, message):
    (tmp_path / ".mcp.json").write_text(content)
    result = command("init", cwd=tmp_path)
    assert (result.returncode, message in result.stderr) == (2, True)
    assert not (tmp_path / "mcpbr.yaml").exists()


@pytest.mark.parametrize(
    ("name", "entry"),
    [
        ("models", "claude-sonnet-5-5"),
        ("providers", "vertex"),
        ("harnesses", "builtin"),
        ("benchmarks", "tasks"),
    ],
)
def test_listings(tmp_path, name, entry):
    assert f"\n{entry}  " in command(name, cwd=tmp_path).stdout


def test_cleanup_removes_what_a_dead_run_left(tmp_path):
    run_id = uuid.uuid4().hex
    docker.from_env(environment=docker_environ()).api.create_volume(labels={"mcpbr-action.run": run_id})
    assert "Would remove volume" in command("cleanup", "--dry-run", "--run", run_id, cwd=tmp_path).stdout
    assert len(leftovers(run_id)) == 1
    assert "Removed volume" in command("cleanup", "--run", run_id, cwd=tmp_path).stdout
    assert leftovers(run_id) == []


def test_the_workflow_does_not_empty_a_variable_that_the_runner_sets(tmp_path):
    list_servers(
        tmp_path, mine={"command": "x", "args": ["${userHome}"], "env": {"PATH": "${PATH}", "A": "${B}"}}
    )
    command("init", "--no-start", cwd=tmp_path)
    assert our_step(tmp_path)["env"] == {"B": "${{ secrets.B }}"}
