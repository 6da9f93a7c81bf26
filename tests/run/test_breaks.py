"""`validate --break-tools`."""

import os
from pathlib import Path

import anyio
import pytest

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.demo.scripted_model import ScriptedModel, call, say
from mcpbr_action.run.breaks import break_each_tool
from tests.support.pantry import CALLS, Pantry
from tests.support.run_request import request_for

SCENARIOS = """\
scenarios:
  - {id: weak, prompt: List the jars, rubric: [{must_call: list_jars}]}
  - {id: strong, prompt: Read the sign, rubric: [{output_regex: from 9}]}
  - {id: trusting, prompt: Add rice, rubric: [{must_call: add_jar}, {output_regex: rice}]}
  - {id: wrong, prompt: Echo it, rubric: [{output_regex: never}]}
"""
CHECKING = "  - {id: checking, prompt: Add rice and list, rubric: [{output_regex: '\"count\": 1'}]}\n"
RICE = ("add_jar", {"label": "rice"})
PLANS = {
    "List the jars": [("list_jars", {})],
    "Read the sign": [("read_sign", {})],
    "Add rice": [RICE],
    "Add rice and list": [RICE, ("list_jars", {})],
    "Echo it": [("echo", {})],
}


def policy(request):
    if steps := PLANS[request.prompt][len(request.results) :]:
        return call(request.tool(steps[0][0]), steps[0][1])
    return say(request.results[-1])


@pytest.fixture
def pantry(tmp_path):
    return Pantry(tmp_path)


def strength_of(pantry, *flags, policy=policy):
    with ScriptedModel(policy) as model:
        request = request_for(flags, {"PATH": os.environ["PATH"], **model.environ}, Checkout(pantry.root))
        return anyio.run(break_each_tool, request, print), model.requests


def noticed(strength):
    return {(each.tool, each.kind): each.noticed_by for each in strength.noticed}


def test_calls_are_tried_with_no_key_and_the_gaps_are_named(pantry):
    pantry.pack(CALLS + "  - {id: lax, tool: list_jars}\n  - {id: bad, tool: echo, expect: {regex: never}}\n")
    done = pantry.without_a_key("validate", "--break-tools")
    assert (done.returncode, done.stdout.splitlines()[1:4]) == (
        0,
        [
            "The suite notices 9 of 14 breaks of 5 tools (64%).",
            "Nothing fails if `list_jars` returns nonsense or returns nothing. It is called by `lax`.",
            "No passing task reaches `echo`.",
        ],
    )
    assert "`bad` was left out" in done.stdout


def test_what_only_a_scenario_could_notice_is_not_known_with_no_key(pantry):
    pantry.pack(CALLS + SCENARIOS)
    done = pantry.without_a_key("validate", "--break-tools")
    assert (done.returncode, "Not known for 6 breaks of `list_jars`, `echo`" in done.stdout) == (3, True)


def test_a_scenario_notices_what_its_rubric_looks_at(pantry):
    pantry.pack(SCENARIOS)
    strength, requests = strength_of(pantry)
    on_the_sign = {("read_sign", kind): "strong" for kind in ("error", "nonsense", "empty")}
    assert noticed(strength) == on_the_sign | {
        ("list_jars", "error"): "weak",
        ("add_jar", "error"): "trusting",
    }
    assert (list(strength.left_out), strength.unknown) == (["wrong"], [])
    # The turn before a broken call is replayed, so only the unbroken trials pay for a first turn.
    assert sum(len(body["messages"]) == 1 for body in requests) == 5

    pantry.pack(SCENARIOS + CHECKING)
    assert noticed(strength_of(pantry, "-t", "checking")[0])["add_jar", "no effect"] == "checking"


def test_no_model_is_paid_for_what_a_call_has_noticed(pantry):
    pantry.pack(CALLS + SCENARIOS)
    strength, requests = strength_of(pantry, "-t", "sign", "-t", "strong")
    assert (set(noticed(strength).values()), len(requests)) == ({"sign"}, 2)


def test_a_failure_by_chance_is_not_taken_for_noticing(pantry):
    pantry.pack(SCENARIOS)
    pantry.config["max_concurrent"] = 1
    pantry.commit()
    answers = iter(["from 9", *["No idea.", "from 9"] * 3])

    def moody(request):
        return say(next(answers)) if request.results else policy(request)

    strength, _ = strength_of(pantry, "-t", "strong", policy=moody)
    assert (noticed(strength), next(answers, None)) == ({}, None)


def test_it_keeps_to_the_budget_and_calls_nothing_missed_that_it_did_not_try(pantry):
    pantry.pack(SCENARIOS)
    whole, _ = strength_of(pantry, "-t", "strong")
    short, _ = strength_of(pantry, "-t", "strong", "--budget=0.001")
    assert short.spent <= 0.001 < whole.spent
    assert ({each.tool for each in short.missed} & {"read_sign"}, "budget" in short.unknown[0].doubt) == (
        set(),
        True,
    )


def test_a_call_that_cannot_be_repeated_notices_nothing(pantry):
    pantry.server["args"] = ["-S", "shelf.py"]
    pantry.pack("calls: [{id: once, tool: peek, arguments: {box: 1}}]")
    (pantry.top / "unsteady-1").write_text("..")
    done = pantry.without_a_key("validate", "--break-tools")
    assert "notices 0 of 3" in done.stdout and "`once` was left out" in done.stdout


def test_serial_scenarios_are_played_one_at_a_time_and_each_is_torn_down(pantry):
    log = pantry.top / "log"
    pantry.config["max_concurrent"] = 4
    pantry.pack(f"serial: true\nsetup: echo up >> {log}\nteardown: echo down >> {log}\n{SCENARIOS}")
    pantry.commit()
    strength, _ = strength_of(pantry, "-t", "strong", "-t", "weak")
    lines = log.read_text().split()
    assert (len(strength.noticed), lines) == (4, ["up", "down"] * (len(lines) // 2))


def test_a_packs_variables_reach_the_server_of_its_calls(pantry):
    pantry.server["args"] = ["-S", str(Path(__file__).parents[1] / "support/servers/pantry.py")]
    pantry.pack("env: {FAULT: sign}\ncalls: [{id: shut, tool: read_sign, expect: {regex: Shut}}]")
    assert "notices 3 of 14" in pantry.without_a_key("validate", "--break-tools").stdout


def test_what_one_break_leaves_behind_does_not_count_for_the_next(pantry, tmp_path_factory):
    lock = str(tmp_path_factory.mktemp("shared") / "lock")
    source = (pantry.root / "pantry.py").read_text()
    source = source.replace("    jar = {", f"    os.mkdir({lock!r})\n    jar = {{")
    source = source.replace('    return "Shut', f'    os.rmdir({lock!r})\n    return "Shut')
    (pantry.root / "pantry.py").write_text(source.replace("(KeyError,", "(OSError, KeyError,"))
    calls = ["add, tool: add_jar, arguments: {label: rice}", "lax, tool: list_jars", "free, tool: read_sign"]
    pantry.pack("calls:\n" + "".join(f"  - {{id: {each}}}\n" for each in calls))
    found = noticed(strength_of(pantry)[0])
    assert found["list_jars", "error"] == "lax"
    assert ("list_jars", "nonsense") not in found
