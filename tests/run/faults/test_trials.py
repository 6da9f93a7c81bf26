"""One trial's trouble costs no other trial, and is not the server's."""

import json
import resource
import subprocess

from mcpbr_action.demo.scripted_model import ScriptedModel, call, say
from tests.run.faults.desk import ask_once
from tests.support.project import COMMAND, minimal_environ


def outcomes(run):
    return [trial.outcome for trial in run.trials("mcp")]


def test_an_exception_that_nothing_expects_is_one_trials_error(desk):
    def policy(request):
        nameless = [{"type": "tool_use", "id": "toolu_1", "input": {}}]
        return nameless if "two" in request.prompt else ask_once(request)

    desk.ask("one", "two", "three")
    with ScriptedModel(policy) as model:
        run = desk.run(model, "-M")
    _, broken, _ = run.trials("mcp")
    assert (outcomes(run), desk.results()["verdict"]) == (["passed", "error", "passed"], "error")
    assert "mcpbr-action itself failed (KeyError)" in broken.reason
    assert "Traceback" in (desk.root / "out" / broken.folder / "error.txt").read_text()


def test_half_a_character_from_the_server_or_the_model_changes_nothing_and_replays(desk):
    desk.edit_server("return STOCK[part]", r'return f"{STOCK[part]} \ud83d"')
    desk.edit_server('"serverInfo": about', r'"serverInfo": about, "instructions": "\udc00"')
    desk.edit_server("parameter: field}", r'parameter: field, "\ud83d": {"title": "\ud83d"}}')
    desk.configure(checks={})
    with ScriptedModel(lambda request: [*say("\ud83d"), *ask_once(request)]) as model:
        first = desk.run(model, "-M", "--log-file=log.jsonl")
        second = desk.run(model, "-M", "--baseline-results=out", out="again")
    assert (outcomes(first), outcomes(second), len(model.requests)) == (["passed"], ["passed"], 2)
    assert (first.stopped_by, second.stopped_by) == (None, None)


def test_a_full_disk_stops_the_spending_and_the_run_goes_on_once_there_is_room(desk):
    def policy(request):
        long = "two" in request.prompt and request.results
        return say("1840 " * 100_000) if long else ask_once(request)

    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))

    desk.ask("one", "two", "three")
    with ScriptedModel(policy) as model:
        ended = subprocess.run(
            [COMMAND, "run", "-M", "--output-dir=out"],
            cwd=desk.root,
            env=minimal_environ(desk.root, PYTHONDONTWRITEBYTECODE="1", **model.environ),
            preexec_fn=small_files,
            capture_output=True,
            text=True,
        )
        assert (ended.returncode, len(model.requests)) == (3, 4)
        assert "Cannot write" in ended.stdout
        assert [task["mcp"]["outcome"] for task in desk.results()["tasks"][:2]] == ["passed", "passed"]
        assert list(desk.root.rglob("*.partial")) == []
        run = desk.run(model, "-M", "--resume")
    assert (outcomes(run), run.exit_code, len(model.requests)) == (["passed"] * 3, 0, 8)


def test_failed_calls_and_stopped_trials_show_though_the_task_passes(desk):
    def policy(request):
        if "two" in request.prompt or len(request.results) < 3:
            return call(request.tool("stock_level"), {"part": "nut"})
        return say("1840, I remember.")

    desk.ask("one", "two")
    desk.configure(max_iterations=4)
    with ScriptedModel(policy) as model:
        run = desk.run(model, "-M")
    summary = (desk.root / "out/summary.md").read_text()
    assert outcomes(run)[0] == "passed"
    assert "1 by turn limit" in summary
    assert "| `stock_level` | 7 | 7 | 100% | stock_level has nothing for" in summary


def test_a_damaged_recording_is_run_live(desk):
    desk.ask("one", "two")
    with ScriptedModel(ask_once) as model:
        desk.run(model, "-M")
        one, two = sorted(desk.root.glob("out/trials/*/*/transcript.json"))
        one.write_text(one.read_text()[:200])
        recording = json.loads(two.read_text())
        recording["steps"][0]["reply"]["content"] = [{"type": "tool_use", "input": 7}, {}]
        two.write_text(json.dumps(recording))
        results = desk.results() | {"notes": ["\ud83d"]}
        results["metadata"]["ref"] = "\ud83d"
        (desk.root / "out/results.json").write_text(json.dumps(results))
        run = desk.run(model, "-M", "--baseline-results=out", out="again")
    assert (outcomes(run), run.exit_code, len(model.requests)) == (["passed", "passed"], 0, 8)
