"""What a server or a pack says stays text in whatever a command prints."""

import json
import re

import pytest

from mcpbr_action.demo.scripted_model import ScriptedModel
from mcpbr_action.util.text import loggable
from tests.run.faults.desk import Desk, ask_once
from tests.support.hostile import ACTS, HOSTILE
from tests.support.project import command


@pytest.fixture(scope="module")
def dead(tmp_path_factory):
    """A good run, and one of a server that dies with hostile last words."""
    desk = Desk(tmp_path_factory.mktemp("text"))
    desk.edit_server('"name": "depot"', f'"name": {HOSTILE!r}')
    desk.edit_server("TOOLS[name].__doc__", repr(HOSTILE))
    desk.ask("one", rubric=[{"output_regex": re.escape(HOSTILE)}])
    with ScriptedModel(ask_once) as model:
        desk.run(model, "-M", out="main")
        (desk.root / "alive.py").write_text((desk.root / "server.py").read_text())
        desk.edit_server("import sys\n", f"import sys\nsys.exit({HOSTILE!r})\n")
        desk.run(model, "-M")
    return desk


@pytest.mark.parametrize(
    "argv",
    [
        ["compare", "main", "out", "--markdown"],
        ["compare", "main", "out", "--json"],
        ["compare", "main", "out"],
        ["check", "python3 alive.py", "--json"],
        ["check"],
        ["validate"],
    ],
    ids=" ".join,
)
def test_no_command_prints_anything_that_acts(dead, argv):
    ended = command(*argv, cwd=dead.root)
    printed = ended.stdout + ended.stderr
    assert "MARK" in printed
    assert ACTS.findall(printed) == []
    if "--json" in argv:
        assert "##[error]c" in json.dumps(json.loads(ended.stdout))


def test_a_log_of_blank_lines_is_no_harder_than_any_other():
    assert loggable("\n" * 2_000_000 + "::a ##vso[b]").endswith("\n: :a ## vso[b]")
