"""Checks on results and turns, alternatives, and a user who is played by a model."""

import json
import re

import pytest
import yaml

from mcpbr_action.demo.scripted_model import Answer, call, say
from mcpbr_action.record.messages import text_of
from mcpbr_action.record.store import read_transcript
from mcpbr_action.report.html.trace import trace
from tests.support.pantry import Pantry
from tests.support.repository import changes
from tests.tasks.projects import refusal

ID = r"[0-9a-f]{32}"
ASKED = {
    "id": "asked",
    "prompt": "Add a jar.",
    "user": {"brief": "It holds rice. Then ask to see it."},
    "rubric": [{"must_call": "get_jar", "turn": 3}, {"output_regex": "rice"}],
}


def agent(request):
    if not request.body.get("tools"):
        return say("I have no pantry.")
    last = request.body["messages"][-1]["content"]
    if last[0]["type"] == "tool_result":
        return say(f"Here: {request.results[-1]}")
    if "rice" in (words := text_of(last)):
        return call(request.tool("add_jar"), {"label": "rice"})
    if found := re.search(ID, words):
        return call(request.tool("get_jar"), {"id": found[0]})
    return call(request.tool("read_sign"), {}) if "sign" in words else say("What is in it?")


def user(request):
    heard = json.loads(request.prompt)
    if len(heard) == 1:
        return say("[done]" if "no pantry" in heard[0]["assistant"] else "It holds rice.")
    return say(f"Show me {re.search(ID, heard[-1]['assistant'])[0]}." if len(heard) == 2 else "[done]")


def playing(the_user=user, judged=None):
    def policy(request):
        if "output_config" in request.body:
            judged.append(json.loads(request.prompt))
            return say(json.dumps({"rationale": "Scripted.", "verdict": "pass"}))
        return the_user(request) if "Your brief" in str(request.body["system"]) else agent(request)

    return policy


@pytest.fixture
def pantry(tmp_path):
    found = Pantry(tmp_path)
    found.pack(yaml.safe_dump({"scenarios": [ASKED]}))
    found.commit()
    return found


def test_results_turns_and_alternatives_pass_on_the_right_behaviour_alone(pantry):
    sign, add, absent = ({"must_call": name} for name in ("read_sign", "add_jar", "echo"))
    cases = [
        (sign | {"result": {"regex": "from 9"}}, True),
        (sign | {"result": {"regex": "from 8"}}, False),
        (sign | {"result": {"not_regex": "Open"}}, False),
        (add | {"result": {"json": {"label": "rice", "grams": 0}}}, True),
        (add | {"result": {"json": {"label": "oats"}}}, False),
        (sign | {"turn": 1}, True),
        (sign | {"turn": 2}, False),
        (add | {"turn": 2, "after": "read_sign"}, True),
        (sign | {"turn": 1, "after": "add_jar"}, False),
        ({"must_not_call": "add_jar", "turn": 1}, True),
        ({"must_not_call": "add_jar", "turn": 2}, False),
        ({"output_regex": "Open", "turn": 1}, True),
        ({"output_regex": "Open", "turn": 2}, False),
        ({"max_calls": 1, "turn": 2}, True),
        ({"max_calls": 1}, False),
        ({"judge_criterion": "It tells the hours.", "turn": 1}, True),
        ({"any_of": [absent, {"command": "true"}]}, True),
        ({"any_of": [sign, {"judge_criterion": "Never asked."}]}, True),
        ({"any_of": [absent, {"any_of": [sign | {"turn": 2}, {"output_regex": "oats"}]}]}, False),
    ]
    rubric, judged = [check for check, _ in cases], []
    scenario = {"id": "a", "prompt": "Read the sign.", "follow_ups": ["Add rice."], "rubric": rubric}
    pantry.pack(yaml.safe_dump({"scenarios": [scenario]}))
    (trial,) = pantry.run(policy=playing(judged=judged)).trials("mcp")
    assert list(zip(rubric, (score.passed for score in trial.scorecard), strict=True)) == cases
    assert trial.reason.startswith("`read_sign` did not return what it should. The result does not match")
    assert judged == [[{"user": "Read the sign.", "assistant": "Here: Open from 9 to 5."}]]


def test_the_user_is_paid_for_once_and_replayed_with_the_new_ids(pantry):
    reference = pantry.reference(policy=playing())
    assert pantry.calls == 3 * (5 + 3)
    run = pantry.run(reference=reference, policy=playing())
    trial = next(run.trials("mcp"))
    assert (run.verdict, trial.outcome, pantry.calls, trial.turns) == ("pass", "passed", 0, 5)
    transcript = read_transcript(pantry.folder, trial)
    jar = json.loads(transcript.server_calls[0].result.text)["id"]
    assert [(row["name"], row["text"]) for row in trace(transcript) if row["kind"] == "user"] == [
        ("User", "Add a jar."),
        ("User (model-written)", "It holds rice."),
        ("User (model-written)", f"Show me {jar}."),
    ]
    paid = json.loads((reference / "trials/asked/mcp-1/trial.json").read_text())["cost"]
    assert trial.saved == pytest.approx(paid)


def test_a_judge_who_read_the_users_ids_is_replayed_too(pantry):
    pantry.pack(
        yaml.safe_dump({"scenarios": [ASKED | {"rubric": [{"judge_criterion": "It shows the jar."}]}]})
    )
    pantry.commit()
    judged = []
    reference = pantry.reference(policy=playing(judged=judged))
    assert re.fullmatch(f"Show me {ID}.", max(judged, key=len)[-1]["user"])
    run = pantry.run(reference=reference, policy=playing(judged=judged))
    assert (next(run.trials("mcp")).outcome, pantry.calls) == ("passed", 0)


def test_the_user_goes_live_with_the_agent_and_a_break_still_regresses(pantry):
    reference, heard = pantry.reference(policy=playing()), []
    pantry.fault("forgets")
    listening = playing(lambda request: heard.append(request.prompt) or user(request))
    assert changes(pantry.run("--against=main", reference=reference, policy=listening)) == {
        "asked": "regressed"
    }
    assert "Not found" in heard[0]


def test_the_agent_is_told_to_ask_and_never_sees_the_brief_and_the_user_has_a_limit(pantry):
    pantry.pack(yaml.safe_dump({"scenarios": [ASKED | {"user": {"brief": "Hidden.", "max_messages": 2}}]}))
    bodies = []
    endless = playing(lambda request: say("Go on."))
    run = pantry.run(policy=lambda request: bodies.append(json.dumps(request.body)) or endless(request))
    assert [("Hidden." in body, "ask the user" in body) for body in bodies] == [
        *[(False, True), (True, False)] * 2,
        (False, True),
    ]
    assert next(run.trials("mcp")).reason.startswith("In turn 3: `get_jar` was never called")


@pytest.mark.parametrize(
    ("reply", "outcome", "words"),
    [
        (say("`[Done]`."), "failed", "ended before turn 3"),
        (say("It holds rice. [done]"), "error", "both spoke and ended"),
        (Answer(say("It hol"), "max_tokens"), "error", "no whole message"),
        (Answer([], "refusal"), "skipped", "plays the user refused"),
    ],
)
def test_only_a_user_who_really_left_can_fail_the_agent(pantry, reply, outcome, words):
    (trial,) = pantry.run(policy=playing(lambda request: reply)).trials("mcp")
    assert (trial.outcome, words in trial.reason) == (outcome, True)


@pytest.mark.parametrize(
    ("check", "words"),
    [
        ("{must_call: a, turn: 2}", "the user sends only 1 message"),
        ("{command: a, turn: 1}", "`turn` does not go with `command`"),
        ("{must_call: a, result: {}}", "`result` needs"),
        ("{must_call: a, result: {regx: a}}", "The nearest valid one is `regex`"),
        ("{any_of: [{must_call: a}]}", "at least 2"),
        ("{any_of: [{must_call: a}, {must_cal: b}]}", "The nearest valid one is `must_call`"),
        ("{any_of: [{must_call: a}, {canary: true}]}", "do not go within `any_of`"),
    ],
)
def test_a_bad_check_is_refused(tmp_path, check, words):
    (tmp_path / "pack.yaml").write_text(f"scenarios:\n  - {{id: a, prompt: Go, rubric: [{check}]}}\n")
    message = refusal(tmp_path, scenarios=["pack.yaml"])
    assert (message.startswith("pack.yaml:2: "), words in message) == (True, True), message
