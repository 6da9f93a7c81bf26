import json
import subprocess
import sys

import pytest

from mcpbr_action.demo import example
from mcpbr_action.record.run import Shard
from tests.support import runs
from tests.support.project import command
from tests.support.saved_runs import save_run


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["-c", "absent.yaml"], "Cannot read absent.yaml"),
        (["-t", "bolts-in-stok"], "bolts-in-stok"),
        (["--baseline-results", "server.py"], "server.py:1: this is not valid JSON"),
        (["-M", "-B"], "not both"),
        ([], "ANTHROPIC_API_KEY"),
    ],
)
def test_bad_usage_is_one_sentence_and_status_2(project, flags, cause):
    result = command("run", *flags, cwd=project.root)
    assert result.returncode == 2
    assert cause in result.stderr.splitlines()[-1]
    assert not (project.root / "mcpbr-results").exists()


def test_help_loads_no_heavy_library():
    program = "import sys, mcpbr_action.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], env={}, text=True).split()
    assert "click" in loaded
    assert not {"anthropic", "mcp", "huggingface_hub", "docker", "pydantic"} & set(loaded)


def test_checking_a_dump_loads_no_library_that_it_does_not_need(tmp_path):
    tool = {"name": "get_order", "description": "Find an order.", "inputSchema": {"type": "object"}}
    (tmp_path / "tools.json").write_text(json.dumps({"tools": [tool]}))
    program = (
        "import sys, mcpbr_action.cli as cli\n"
        "assert cli.commands.main(['check', 'tools.json'], standalone_mode=False) == 0\n"
        "print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, env={}, text=True).split()
    slow = {"asyncio", "yaml", "jsonschema", "jinja2", "mcp", "docker", "anthropic", "openai", "genai_prices"}
    assert not slow & set(loaded)


def test_the_demo_shows_the_comment_for_the_broken_tool(tmp_path):
    result = command("demo", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    comment = result.stdout.partition("gets this comment")[2]
    assert "### ❌ 1 task regressed" in comment
    assert f"`{example.BROKEN_TASK}` passed 3 of 3 on `main`" in comment
    assert "scripted" in comment


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("validate", "`mcpbr-action init`"),
        ("check node server.js", "goes in quotes"),
        ("check npx -y server", "goes in quotes"),
        ("check whole", "whole is a folder"),
        ("check other.yaml", "goes after -c"),
        ("merge shard whole --output-dir=out", "whole is not a shard"),
        ("merge shard/results.json --output-dir=shard", "whole run folder"),
        ("studio --results=other.yaml", "is a file"),
    ],
)
def test_a_first_attempt_gets_advice_and_loses_nothing(tmp_path, line, advice):
    save_run(tmp_path / "whole", runs.make_run())
    save_run(tmp_path / "shard", runs.make_run([runs.make_task("a")], shard=Shard(index=1, count=1)))
    (tmp_path / "other.yaml").write_text("mcp_server: {command: x}")
    before = sorted(tmp_path.rglob("*"))
    result = command(*line.split(), cwd=tmp_path)
    assert (result.returncode, advice in result.stderr) == (2, True), result.stderr
    assert sorted(tmp_path.rglob("*")) == before


def test_help_cuts_no_command_short(tmp_path):
    assert "..." not in command("--help", cwd=tmp_path).stdout.partition("Commands:")[2]
