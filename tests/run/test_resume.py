"""What a resumed run remembers of the attempts before it: their spend, and the server's own files."""

import json
import os
import signal
import subprocess
import threading

import pytest

from mcpbr_action.demo.scripted_model import Answer, Refusal, ScriptedModel, say
from mcpbr_action.record.messages import Usage
from mcpbr_action.util.errors import UsageError
from tests.run.faults.desk import Desk, ask_once
from tests.support.project import COMMAND

CALL = 0.01
"""USD for each of the model's replies."""


@pytest.fixture
def desk(tmp_path):
    desk = Desk(tmp_path)
    desk.ask("one", "two", "three")
    return desk


def priced(policy):
    return lambda request: Answer(policy(request), usage=Usage(output=1000))


def stopped_at(call_number, desk, how=signal.SIGKILL, meanwhile=lambda: None):
    """Run the command, and signal it while that call is under way. Returns how many calls it made."""
    arrived, over = threading.Event(), threading.Event()

    def policy(request):
        if len(model.requests) >= call_number:
            arrived.set()
            over.wait(60)
        return ask_once(request)

    with ScriptedModel(priced(policy)) as model:
        environ = {"PATH": os.environ["PATH"], **model.environ}
        with subprocess.Popen([COMMAND, "run", "-M", "--output-dir=out"], cwd=desk.root, env=environ) as job:
            reached = arrived.wait(60)
            meanwhile()
            job.send_signal(how)
        over.set()
    assert reached
    return len(model.requests)


def resumed(desk, *flags, policy=ask_once):
    with ScriptedModel(priced(policy)) as model:
        return desk.run(model, "-M", "--resume", *flags), len(model.requests)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_the_total_has_the_unfinished_trial_and_the_call_that_was_under_way(desk, how):
    before = stopped_at(4, desk, how)
    run, after = resumed(desk)
    assert (run.complete, before, after) == (True, 4, 4)
    assert run.summary.spent == pytest.approx(8 * CALL)
    assert any("1 model call cut off" in note for note in run.notes)


def test_a_call_that_was_under_way_counts_against_the_budget_at_its_worst(desk):
    stopped_at(2, desk)
    with (desk.root / "out/spend.jsonl").open("a") as ledger:
        ledger.write('{"call":"half a li')
    # Enough for all the calls, were it not that the lost one was allowed 16,000 tokens.
    run, calls = resumed(desk, "--budget=0.15")
    assert (calls, run.stopped_by.kind) == (0, "budget")
    assert desk.results()["summary"]["spent"] == pytest.approx(2 * CALL)


def test_trials_that_are_run_again_stay_in_the_total_with_their_judges(desk):
    def mumbling_judge(request):
        return ask_once(request) if request.body.get("tools") else say("Hm.")

    desk.ask("one", rubric=[{"judge_criterion": "It gives a number."}])
    with ScriptedModel(priced(mumbling_judge)) as model:
        assert desk.run(model, "-M").exit_code == 3
    _, second = resumed(desk, policy=mumbling_judge)
    run, third = resumed(desk)
    assert (run.exit_code, third) == (0, 3)
    assert run.summary.spent == pytest.approx((len(model.requests) + second + third) * CALL)


def test_the_checks_calls_count_and_are_not_made_past_the_budget(desk):
    def policy(request):
        if "tool definitions" in request.prompt:
            return say(json.dumps({"stock_level": ["How many bolts?"]}))
        return ask_once(request)

    desk.configure(checks={"model": "sonnet"})
    with ScriptedModel(priced(policy)) as model:
        first = desk.run(model, "-M")
    run, calls = resumed(desk, policy=policy)
    assert calls > 0
    assert run.summary.spent == pytest.approx(first.summary.spent + calls * CALL)
    last, calls = resumed(desk, f"--budget={run.summary.spent}", policy=policy)
    assert (calls, last.summary.spent) == (0, pytest.approx(run.summary.spent))


def test_a_folder_without_a_ledger_resumes_from_what_its_trials_cost(desk):
    stopped_at(3, desk)
    (desk.root / "out/spend.jsonl").unlink()
    run, calls = resumed(desk)
    assert (run.complete, calls, run.summary.spent) == (True, 4, pytest.approx(6 * CALL))
    assert resumed(desk)[0].summary.spent == pytest.approx(6 * CALL)


def test_a_run_that_starts_again_owes_nothing(desk):
    with ScriptedModel(priced(ask_once)) as model:
        desk.run(model, "-M")
        assert desk.run(model, "-M").summary.spent == pytest.approx(6 * CALL)
    assert resumed(desk)[0].summary.spent == pytest.approx(6 * CALL)


def test_a_refused_call_costs_nothing(desk):
    def down(request):
        raise Refusal(529)

    with ScriptedModel(down) as model:
        run = desk.run(model, "-M", "-t", "one", "--budget=0.2")
    assert (run.summary.spent, run.stopped_by, len(model.requests)) == (0, None, 12)


WRAPPER = """
import subprocess, sys, time
def write(name):
    with open(name, "w") as file:
        file.write(str(time.time_ns()))
write("starts.db")
text = open("stock.json").read()
open("stock.json", "w").write(text)
with subprocess.Popen([sys.executable, "server.py"], stdin=subprocess.PIPE, bufsize=0) as server:
    for line in sys.stdin.buffer:
        if b"tools/call" in line:
            write("memory.json")
        server.stdin.write(line)
"""


@pytest.fixture
def stateful(desk):
    """Its server writes one file as it starts and one when it is called, and saves a third unchanged."""
    for name, text in {
        "wrapper.py": WRAPPER,
        "memory.json": "",
        "stock.json": "1",
        "config.yaml": "",
    }.items():
        (desk.root / name).write_text(text)
    desk.configure({"args": ["wrapper.py"]})
    return desk


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_the_files_that_a_server_writes_do_not_block_but_its_data_does(stateful, how):
    stopped_at(5, stateful, how)
    run, calls = resumed(stateful)
    assert (run.complete, calls) == (True, 2)
    (stateful.root / "memory.json").unlink()
    assert resumed(stateful)[0].complete
    (stateful.root / "stock.json").write_text("2")
    with pytest.raises(UsageError, match=r"stock\.json has changed"):
        resumed(stateful)


@pytest.mark.parametrize("name", ["server.py", "config.yaml"])
def test_code_or_settings_edited_during_the_run_are_not_taken_for_state(stateful, name):
    def edit():
        with (stateful.root / name).open("a") as file:
            file.write("# edited\n")

    stopped_at(3, stateful, signal.SIGTERM, edit)
    with pytest.raises(UsageError, match=f"{name} has changed"):
        resumed(stateful)
