"""What a server or a saved run says stays text through `init`, `merge` and the commands on saved runs."""

import json
import sys
from xml.etree import ElementTree

import pytest
import yaml

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.record.run import Problem, Shard
from mcpbr_action.tasks.suite import load_suite
from tests.run.faults.desk import Desk
from tests.support.hostile import ACTS, MARKUP, TEXT, hostile_run
from tests.support.project import command
from tests.support.run_request import request_for
from tests.support.saved_runs import make_transcript, save_run


def quietly(*argv, cwd):
    ended = command(*argv, cwd=cwd)
    assert ACTS.findall(ended.stdout + ended.stderr) == []
    return ended


def list_server(root, **entry):
    server = {"command": sys.executable, "args": ["server.py"]} | entry
    (root / ".mcp.json").write_text(json.dumps({"mcpServers": {TEXT: server}}))


def test_init_writes_a_servers_entry_so_that_it_reads_back_the_same(tmp_path):
    list_server(tmp_path, args=[TEXT, "no", "1.10"], env={TEXT: "plain"})
    name = "a: b\x85 #.yaml"
    assert quietly("init", "--no-start", "-o", name, cwd=tmp_path).returncode == 0
    server = request_for(["-c", name], {}, Checkout(tmp_path)).project.config.mcp_server
    assert (server.args, server.env) == ([TEXT, "no", "1.10"], {TEXT: "plain"})
    workflow = yaml.safe_load((tmp_path / ".github/workflows/mcpbr.yml").read_text())
    assert workflow["jobs"]["mcpbr"]["steps"][-1]["with"]["config"] == name


def test_init_takes_no_servers_words_into_the_pack(tmp_path):
    desk = Desk(tmp_path)
    desk.edit_server("TOOLS[name].__doc__", repr(TEXT))
    desk.edit_server(
        '"name": name,', f'"name": name if name == "find_supplier" else "list_" + name + {TEXT!r},'
    )
    list_server(tmp_path)
    assert "Wrote scenarios/starter.yaml" in quietly("init", "--force", cwd=tmp_path).stdout
    assert "MARK" not in (tmp_path / "scenarios/starter.yaml").read_text()
    assert "find_supplier" in load_suite(request_for([], {}, Checkout(tmp_path)).project).tasks[0].statement


def test_init_shows_a_servers_last_words_as_text(tmp_path):
    (tmp_path / "server.py").write_text(f"raise SystemExit({TEXT!r})")
    list_server(tmp_path)
    assert "MARK" in quietly("init", cwd=tmp_path).stdout


@pytest.mark.parametrize("stop", [None, Problem(kind="server", title=TEXT, detail=TEXT, log=TEXT)])
def test_merge_keeps_a_shards_words_as_text_and_its_files_in_the_run_folder(tmp_path, stop):
    names = [TEXT, f"../../../{TEXT}"]
    for index, name in enumerate(names, 1):
        shard = Shard(index=index, count=2, tasks=dict.fromkeys(names, "same"))
        run = hostile_run(name, shard=shard, stopped_by=stop)
        save_run(tmp_path / str(index), run, lambda _: (make_transcript(TEXT, prompt=TEXT, tool=TEXT), {}))
    merged = quietly("merge", "1", "2", "--output-dir=out", cwd=tmp_path)
    assert (merged.returncode, "MARK" in merged.stdout) == (1 if stop else 0, True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["1", "2", "out"]
    assert len(list(tmp_path.glob("out/trials/*/*/transcript.json"))) == 4
    assert "MARK" in ElementTree.tostring(ElementTree.parse(tmp_path / "out/junit.xml").getroot()).decode()
    assert MARKUP not in (tmp_path / "out/report.html").read_text()
    for flags in ([], ["--markdown"]):
        assert "MARK" in quietly("compare", "out", "out", *flags, cwd=tmp_path).stdout
