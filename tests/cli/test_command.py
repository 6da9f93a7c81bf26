import subprocess
import sys

import pytest

from mcpbr_action.demo import example
from tests.support.project import command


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
    assert not {"anthropic", "mcp", "datasets", "docker", "pydantic"} & set(loaded)


def test_the_demo_shows_the_comment_for_the_broken_tool(tmp_path):
    result = command("demo", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    comment = result.stdout.partition("gets this comment")[2]
    assert "### ❌ 1 task regressed" in comment
    assert f"`{example.BROKEN_TASK}` passed 3 of 3 on `main`" in comment
    assert "scripted" in comment
