"""One project, run with a value as a secret and with the same value in the open, must end the same."""

import json
import re
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import yaml
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

from mcpbr_action.demo.scripted_model import ScriptedModel, call, say
from mcpbr_action.record.store import read_run
from tests.run.faults.desk import Desk

WORDY = Path(__file__).parents[2] / "support/servers/wordy.py"
# Passwords that people use, and then words of our records, rules and prompts, and of the protocol.
WORDS = ("postgres", "swordfish", "admin123", "shop_db", "password", "secret", "example", "123456")
OUR_WORDS = ("passed", "regressed", "instance", "string", "content", "change", "answer", "result", "claude")
PUBLIC = ("id", "prompt", "agent_prompt", "rubric", "tool", "parameter", "choice", "file")
PRIVATE = ("result", "description", "default", "resource", "guess")
FAULTS = (None, "wrong count", "wrong name", "tool removed", "choice removed")


@dataclass(frozen=True)
class Case:
    value: str
    places: frozenset[str]
    fault: str | None
    checks: bool

    def at(self, place, otherwise):
        return self.value if place in self.places else otherwise


def cases(values, places):
    return st.builds(
        Case, values, st.frozensets(st.sampled_from(places)), st.sampled_from(FAULTS), st.booleans()
    )


KEYS = st.text('abcXYZ0189/+&<=é"\\', min_size=4, max_size=20).map("Qz7x{}9kW".format)
# No model can guess a key, and none is written into an id, a prompt or a name.
CASES = cases(st.sampled_from(WORDS + OUR_WORDS), PUBLIC + PRIVATE) | cases(
    KEYS, ("rubric", "choice", *PRIVATE[:-1])
)


def write_project(desk, case, *, masked):
    shutil.copy(WORDY, desk.root)
    shelf, counts = case.at("result", "cellar"), f"{case.at('tool', 'store')}_count"
    rubric = [{"must_call": "*_count"}, {"output_regex": "41 boxes"}]
    if "rubric" in case.places:
        arguments = {case.at("parameter", "shelf"): case.at("guess", shelf)}
        rubric += [{"must_call": counts, "arguments": arguments}, {"output_regex": re.escape(shelf)}]
    prompt = f"How many boxes has {case.at('prompt', 'the store')}?"
    scenario = {"id": f"{case.at('id', 'store')}-boxes", "prompt": prompt, "rubric": rubric}
    pack = f"{case.at('file', 'store')}-pack.yaml"
    (desk.root / pack).write_text(yaml.safe_dump({"scenarios": [scenario]}))
    env = {"VALUE": "${STORE_PASSWORD}" if masked else case.value}
    desk.configure(
        {"command": sys.executable, "args": ["-S", "wordy.py"], "env": env},
        scenarios=[pack],
        checks=case.checks,
        agent_prompt=f"You look after {case.at('agent_prompt', 'shelves')}. {{problem_statement}}",
    )


def agent(case):
    """It passes on what it was told, as a model does, or else knows the value by itself."""

    def policy(request):
        tools, results = request.body["tools"], request.results
        if not results:
            return call(tools[0]["name"], {})
        if len(results) == 1 and tools[1:]:
            (parameter,) = tools[1]["input_schema"]["required"]
            return call(tools[1]["name"], {parameter: case.at("guess", results[0])})
        return say(" has ".join(results))

    return policy


def outcome(run, requests):
    return {
        "verdict": run.verdict,
        "problems": [problem.kind for problem in run.problems],
        "tasks": [
            (task.instance_id, task.fingerprint, task.location, task.served.tally) for task in run.tasks
        ],
        "folders": [trial.folder for trial in run.trials("mcp")],
        "changes": [(task.task_id, task.change) for task in run.comparison.tasks] if run.comparison else [],
        "errors": [
            (found.rule, found.tool, found.new) for found in run.findings if found.severity == "error"
        ],
        "tools": [tool.name for tool in run.server.tools],
        "prompts": {body["messages"][0]["content"][0]["text"] for body in requests},
        "system": {json.dumps(body["system"]) for body in requests},
        "offered": {tool["name"] for body in requests for tool in body["tools"]},
        "model calls": len(requests),
    }


def history(case, *, masked):
    """The outcomes of a reference and of a change to it, and all that those two runs wrote and sent."""
    with tempfile.TemporaryDirectory() as scratch, ScriptedModel(agent(case)) as model:
        desk, outcomes, shown = Desk(Path(scratch)), [], ""
        write_project(desk, case, masked=masked)
        for out, fault, flag in (
            ("main", None, "--trials=3"),
            ("change", case.fault, "--baseline-results=main"),
        ):
            (desk.root / "plan.json").write_text(json.dumps({"places": list(case.places), "fault": fault}))
            model.requests.clear()
            desk.run(model, "-M", flag, out=out, environ={"STORE_PASSWORD": case.value} if masked else {})
            outcomes.append(outcome(read_run(desk.root / out), model.requests))
            shown += desk.everything_written(out) + json.dumps(model.requests)
        return outcomes, shown


@settings(max_examples=20, derandomize=True, deadline=None, phases=[Phase.explicit, Phase.generate])
@given(CASES)
@example(Case("postgres", frozenset(PUBLIC + PRIVATE), "wrong count", checks=True))
@example(Case("postgres", frozenset(["tool"]), "tool removed", checks=True))
@example(Case("swordfish", frozenset(["guess"]), None, checks=False))
@example(Case("swordfish", frozenset(["result", "resource", "default", "file"]), None, checks=True))
@example(Case("Qz7x/a&b9kW", frozenset(["result", "rubric", "choice"]), "choice removed", checks=True))
def test_the_verdict_is_the_same_with_and_without_masking(case):
    (reference, change), shown = history(case, masked=True)
    assert [reference, change] == history(case, masked=False)[0]
    assert reference["tasks"][0][-1].passed == 3
    if case.fault is None:
        assert (change["verdict"], change["model calls"]) == ("pass", 0)
    elif case.fault != "choice removed":
        assert change["verdict"] == "fail" or {"guess"} <= case.places
    # Masking was really at work.
    assert "Qz7x" not in shown
    assert "swordfish" not in shown or case.places & set(PUBLIC)
