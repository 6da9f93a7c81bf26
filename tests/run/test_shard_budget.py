"""Shards confirm what a whole run confirms, and together keep to the budget."""

import pytest
import yaml

from mcpbr_action.demo.scripted_model import Answer, ScriptedModel, call, say
from mcpbr_action.record.messages import Usage
from mcpbr_action.run.merge import merge_folders
from tests.run.faults.desk import Desk

SERVER = """
import json, sys
broken = open("broken.txt").read().split()
tool = {"name": "echo", "description": "Repeats a word.", "inputSchema": {"type": "object"}}
for message in map(json.loads, sys.stdin):
    answer = {"error": {"code": -32601, "message": "Unknown"}}
    if message["method"] == "initialize":
        info = {"capabilities": {"tools": {}}, "serverInfo": {"name": "echo", "version": "1"}}
        answer = {"result": {"protocolVersion": "2025-06-18", **info}}
    elif message["method"] == "tools/list":
        answer = {"result": {"tools": [tool]}}
    elif message["method"] == "tools/call":
        word = message["params"]["arguments"]["word"]
        answer = {"result": {"content": [{"type": "text", "text": "nothing" if word in broken else word}]}}
    if "id" in message:
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **answer}), flush=True)
"""
WORDS = ["ash", "elm", "fir", "oak"]
CALL = 0.02
"""USD for each of the model's replies."""


def policy(request):
    allowed = request.body["max_tokens"]
    content = (
        say(request.results[0]) if request.results else call(request.tool("echo"), {"word": request.prompt})
    )
    return Answer(content, "max_tokens" if allowed < 2000 else None, Usage(output=min(allowed, 2000)))


@pytest.fixture
def desk(tmp_path):
    desk = Desk(tmp_path)
    scenarios = [{"id": word, "prompt": word, "rubric": [{"output_regex": word}]} for word in WORDS]
    (tmp_path / "pack.yaml").write_text(yaml.safe_dump({"scenarios": scenarios}))
    (tmp_path / "server.py").write_text(SERVER)
    (tmp_path / "broken.txt").touch()
    desk.configure(max_concurrent=2)
    with ScriptedModel(policy) as model:
        desk.run(model, "-M", "--trials=2", out="main")
    return desk


def against_main(desk, *flags, out="out"):
    with ScriptedModel(policy) as model:
        return desk.run(model, "-M", "--baseline-results=main", *flags, out=out)


def in_shards(desk, budget):
    """One for each task. Returns them, and their merge."""
    names = [f"shard-{n}" for n in range(1, 5)]
    parts = [
        against_main(desk, f"--shard={n}/4", f"--budget={budget}", out=name)
        for n, name in enumerate(names, 1)
    ]
    return parts, merge_folders([desk.root / name for name in names], desk.root / "merged")


@pytest.mark.parametrize("broken", [["elm"], ["ash", "oak"]])
def test_shards_that_confirm_use_the_shares_of_those_that_only_replay(desk, broken):
    (desk.root / "broken.txt").write_text(" ".join(broken))
    whole = against_main(desk)
    # A shard does not see the other's failures, so it takes more trials to be sure.
    budget = 1.8 * whole.summary.spent
    parts, merged = in_shards(desk, budget)
    assert (merged.verdict, merged.stopped_by) == ("fail", None)
    assert merged.regressions == whole.regressions == broken
    assert max(part.summary.spent for part in parts) > budget / 4
    assert merged.summary.spent <= budget


def test_a_share_that_cannot_pay_for_one_call_is_made_up_too(desk, capsys):
    (desk.root / "broken.txt").write_text("fir")
    _, merged = in_shards(desk, 3 * CALL)
    assert "may spend $0.06 of the budget of $0.06" in capsys.readouterr().err
    assert 2 * CALL <= merged.summary.spent <= 3 * CALL


@pytest.mark.parametrize("broken", [WORDS[:3], WORDS])
def test_shards_that_all_run_out_do_not_pass_the_budget_together(desk, broken):
    (desk.root / "broken.txt").write_text(" ".join(broken))
    budget = 9 * CALL
    _, merged = in_shards(desk, budget)
    assert merged.stopped_by.kind == "budget"
    assert 0.75 * budget < merged.summary.spent <= budget
