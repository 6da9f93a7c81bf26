"""Whole runs on a server with random ids, times and key order."""

import itertools
import json
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest
import yaml

from mcpbr_action.demo.scripted_model import call, say
from mcpbr_action.record.store import read_transcript
from tests.support.repository import Repository

UUID = r"[0-9a-f-]{36}"
CUSTOMER = "6f1d2c3b-4a59-4e68-8776-a5b4c3d2e1f0"
WORDINGS = itertools.count()


def ordering(request):
    if "output_config" in request.body:
        return say(json.dumps({"rationale": "It does.", "verdict": "pass"}))
    thought, results = [{"type": "thinking", "thinking": "Hm.", "signature": "bound"}], request.results
    if "stock" in request.prompt:
        return say(results[0][:11]) if results else call(request.tool("get_stock"), {})
    if not results:
        return thought + call(request.tool("create_order"), {"note": f"Pens, in wording {next(WORDINGS)}"})
    if len(results) == 1:
        return thought + call(request.tool("get_order"), {"id": re.findall(UUID, results[0])[0]})
    order = json.loads(results[1])
    return say(f"{order['id']} is {order['state']} since {order['at'][11:19]}, for {order['customer']}.")


class Orders(Repository):
    def __init__(self, top):
        super().__init__(top)
        shutil.copy(Path(__file__).parents[1] / "support/servers/orders.py", self.root)
        self.server["args"] = ["-S", "orders.py"]
        del self.server["build"]
        self.expect(f"{UUID} is open")
        self.commit()

    def code(self, **faults):
        (self.root / "orders.json").write_text(json.dumps(faults))

    def expect(self, pattern, *checks, prompt="Order pens."):
        scenario = {"id": "order", "prompt": prompt, "rubric": [{"output_regex": pattern}, *checks]}
        (self.root / "pack.yaml").write_text(yaml.safe_dump({"scenarios": [scenario]}))

    def run(self, *flags, **options):
        self.backend.write_text("")
        return super().run(*flags, **options, policy=ordering)

    def one_trial(self, **options):
        self.run(**options)
        return self.folder

    @property
    def received(self):
        return Counter(self.backend.read_text().split())


@pytest.fixture
def orders(tmp_path):
    return Orders(tmp_path)


def test_create_and_read_by_id_replays_with_the_new_id_and_is_carried_forward(orders):
    orders.expect(f"{UUID} is open", {"judge_criterion": "It names the order."})
    reference = orders.reference()
    assert orders.received["create_order"] == 3
    for change in (1, 2):
        orders.code(unrelated=change)
        run = orders.run(reference=reference)
        assert (run.verdict, orders.calls) == ("pass", 0)
        trials = list(run.trials("mcp"))
        assert orders.received == {"create_order": len(trials), "get_order": len(trials)}
        transcript = read_transcript(orders.folder, trials[0])
        created, read = transcript.server_calls
        key = re.findall(UUID, created.result.text)[0]
        assert (read.arguments, transcript.answer[:36]) == ({"id": key}, key)
        assert json.loads(read.result.text)["at"][11:19] in transcript.answer
        reference = orders.folder
        # With no other trial left, only what the recording carries is evidence.
        for trial in trials[1:]:
            shutil.rmtree(reference / trial.folder)
            results = json.loads((reference / "results.json").read_text())
            del results["tasks"][0]["mcp"]["trials"][1:]
            (reference / "results.json").write_text(json.dumps(results))


def test_one_trial_is_evidence_for_its_own_build_and_no_write_is_repeated_for_more(orders):
    reference = orders.one_trial()
    assert orders.received["create_order"] == 1
    assert (orders.run(reference=reference).verdict, orders.calls) == ("pass", 0)
    orders.code(unrelated=1)
    assert (orders.run(reference=reference).verdict, orders.calls) == ("pass", 2)
    assert orders.received["create_order"] == 1


def test_a_read_is_asked_again_once_and_only_for_a_reference(orders):
    orders.expect("14 in stock", prompt="How is the stock?")
    reference = orders.one_trial()
    assert orders.received == {"get_stock": 2}
    orders.code(unrelated=1)
    orders.run(reference=reference)
    assert (orders.calls, orders.received) == (0, {"get_stock": 1})


def test_a_crash_when_asked_again_is_not_the_trials(orders):
    orders.code(crashes_on_a_second_read=True)
    assert [trial.outcome for trial in orders.run().trials("mcp")] == ["passed"]
    assert orders.received["get_order"] == 2


def test_a_server_with_no_network_is_asked_its_writes_again(orders, runner_image):
    orders.server |= {"command": "python3", "env": {}, "image": runner_image, "network": "none"}
    reference = orders.one_trial()
    orders.code(unrelated=1)
    assert (orders.run(reference=reference).verdict, orders.calls) == ("pass", 0)


def test_a_reference_that_holds_no_evidence_has_it_in_its_other_trials(orders):
    reference = orders.reference()
    for file in reference.rglob("transcript.json"):
        transcript = json.loads(file.read_text())
        del transcript["span"], transcript["build"]
        for step in transcript["steps"]:
            step.pop("varied", None)
        file.write_text(json.dumps(transcript))
    assert (orders.run(reference=reference).verdict, orders.calls) == ("pass", 0)


def test_a_description_that_is_shuffled_between_trials_ends_no_replay(orders):
    orders.code(shuffles=True)
    assert (orders.run(reference=orders.reference()).verdict, orders.calls) == ("pass", 0)


def test_a_secret_beside_a_new_id_stays_masked(orders):
    secret = "sk-live-5c1e9d7b3a2f4e60"
    orders.server["env"]["API_KEY"] = secret
    orders.code(state=f"open by {secret}")
    reference = orders.reference()
    orders.server["env"]["API_KEY"] = rotated = secret.replace("5c", "7d")
    orders.code(state=f"open by {rotated}")
    assert (orders.run(reference=reference).verdict, orders.calls) == ("pass", 0)
    assert not any("sk-live" in file.read_text() for file in orders.top.glob("run-*/**/*.json"))


@pytest.mark.parametrize(
    ("fault", "tool"),
    [
        ({"customer": CUSTOMER.replace("6f", "7a")}, "create_order"),
        ({"random_customer": True}, "create_order"),
        ({"hours": 1}, "get_order"),
        ({"hours": -0.25}, "get_order"),
    ],
)
def test_a_change_that_looks_like_noise_ends_the_replay_though_no_check_names_it(orders, fault, tool):
    reference = orders.reference()
    orders.code(**fault)
    trials = list(orders.run("--trials=2", reference=reference).trials("mcp"))
    assert {(trial.recorded, trial.difference.tool) for trial in trials} == {(None, tool)}


@pytest.mark.parametrize("flags", [(), ("--against=main",)])
@pytest.mark.parametrize("fault", [{"random_customer": True}, {"state": "lost"}])
def test_a_break_among_volatile_values_is_a_regression(orders, fault, flags):
    orders.expect(f"is open .* for {CUSTOMER}")
    orders.commit()
    reference = orders.reference()
    orders.code(**fault)
    assert orders.run(*flags, reference=reference).regressions == ["order"]


def test_going_live_midway_the_model_sees_only_the_new_id(orders):
    reference, seen = orders.reference(), []
    orders.code(state="open now")

    def watching(request):
        seen.append(set(re.findall(UUID, json.dumps(request.body["messages"]))) - {CUSTOMER})
        assert json.dumps(request.body).count('"bound"') == 1
        return ordering(request)

    run = Repository.run(orders, reference=reference, policy=watching)
    assert {(trial.outcome, trial.replayed_turns) for trial in run.trials("mcp")} == {("passed", 2)}
    assert {len({key for key in keys if key.count("-") == 4}) for keys in seen} == {1}
