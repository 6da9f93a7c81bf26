"""A pack's `calls`, in whole runs."""

import json
import xml.etree.ElementTree as ET

import pytest

from mcpbr_action.demo.scripted_model import call, say
from mcpbr_action.gate.open_questions import is_partial
from mcpbr_action.record.store import read_run
from tests.support.pantry import CALLS, Pantry
from tests.support.repository import changes
from tests.tasks.projects import load, refusal

AGAINST = "--against=main"
SCENARIO = "scenarios:\n  - {id: hours, prompt: When is it open, rubric: [{output_regex: from 9}]}\n"


@pytest.fixture
def pantry(tmp_path):
    return Pantry(tmp_path)


def reading_the_sign(request):
    return say(request.results[0]) if request.results else call(request.tool("read_sign"), {})


def reasons(run):
    return {task.instance_id: task.served.trials[0].reason for task in run.tasks}


def test_calls_need_no_key_and_reach_every_output(pantry):
    done = pantry.without_a_key("run", "--output-dir=../good")
    assert (done.returncode, "Plan: 4 calls, with no model." in done.stderr) == (0, True)
    assert read_run(pantry.top / "good").complete

    pantry.fault("sign")
    assert pantry.without_a_key("run", "--output-dir=../bad").returncode == 1
    (problem,) = read_run(pantry.top / "bad").problems
    assert (problem.title, problem.location.line) == ("1 call failed", 19)
    junit = ET.parse(pantry.top / "bad/junit.xml")
    assert "Shut until 5." in ET.tostring(junit.find(".//testcase[@name='sign [mcp]']/failure"), "unicode")
    comment = (pantry.top / "bad/summary.md").read_text()
    assert ("Shut until 5." in comment, "per task" in comment, "model" in comment) == (True, False, False)


def test_without_a_key_the_calls_still_run_beside_scenarios_that_cannot(pantry):
    pantry.pack(CALLS + SCENARIO)
    assert pantry.without_a_key("run", "--output-dir=../out").returncode == 0
    run = read_run(pantry.top / "out")
    assert (run.summary.mcp.resolved, run.needs_live_run, is_partial(run)) == (4, ["hours"], True)


EXPECTATIONS = [
    ("expect: {json: {number: 1.5, flag: true, text: 1.10}}", ""),
    ("expect: {json: {items: [{b: 2}, a]}}", ""),
    ("expect: {not_regex: absent, is_error: null}", ""),
    ("expect: {json: {number: 2}}", "`number` is `1.5`, not `2`"),
    ("expect: {json: {other: 1}}", "there is no `other`"),
    ("expect: {json: {items: []}}", "`items` is"),
    ("expect: {json: {items: [{b: 3}]}}", "no item of `items` has"),
    ("expect: {not_regex: flag}", "matches `flag`"),
    ("expect: {is_error: true}", "should have failed"),
    ("save: {a: items.2}", "no `items.2` to save"),
    ("save_regex: {b: absent}", "nothing like `absent`"),
]


def test_each_expectation_can_hold_and_can_fail(pantry):
    given = "tool: echo, arguments: {text: 1.10, number: 1.5, flag: yes, items: [a, {b: 2, c: 3}]}"
    lines = [f"  - {{id: c{at}, {given}, {keys}}}\n" for at, (keys, _) in enumerate(EXPECTATIONS)]
    others = """\
  - {id: prose, tool: read_sign, expect: {json: {a: 1}}}
  - {id: fails, tool: get_jar, arguments: {id: x}}
  - {id: gone, tool: get_jars, expect: {is_error: true}}
  - {id: orphan, tool: echo, arguments: {text: "{a}"}}
"""
    pantry.pack("".join(["calls:\n", *lines, others]))
    found = reasons(pantry.run())
    for at, (keys, words) in enumerate(EXPECTATIONS):
        assert (words in found[f"c{at}"], bool(found[f"c{at}"])) == (True, bool(words)), keys
    assert found["prose"].startswith("The result is not JSON")
    assert found["fails"].startswith("`get_jar` failed: Not found")
    assert found["gone"] == "The server has no tool `get_jars`. The nearest valid one is `get_jar`."
    assert found["orphan"] == "It needs `{a}`, which `c9` did not save."


def test_a_saved_value_keeps_its_type_and_stays_text_in_a_pattern(pantry):
    pantry.pack("""\
        calls:
          - {id: a, tool: echo, arguments: {items: [7, "x+(y"]}, save: {all: items, last: items.-1}}
          - {id: b, tool: read_sign, save_regex: {hour: 'from (\\d)'}}
          - id: c
            tool: echo
            arguments: {items: "{all}", number: "{hour}", text: "{last} at {hour} {other}"}
            expect: {regex: '"items": \\[7, .*"number": 9, "text": "{last} at 9 {other}"'}
        """)
    assert reasons(pantry.run("-t", "c")) == {"c": ""}


@pytest.mark.parametrize(
    ("fault", "broken"), [("sign", ["sign"]), ("forgets", ["get"]), ("crashes", ["get", "unknown"])]
)
@pytest.mark.parametrize("control", ["base", "reference"])
def test_a_break_is_a_regression_of_its_calls_alone(pantry, control, fault, broken):
    options = {"reference": pantry.reference()} if control == "reference" else {}
    pantry.fault(fault)
    run = pantry.run(*([] if options else [AGAINST]), **options)
    assert (run.exit_code, changes(run), pantry.calls) == (1, dict.fromkeys(broken, "regressed"), 0)
    assert f"`{broken[0]}` passed 3 of 3 on " in pantry.comment and "0 of 5 here" in pantry.comment


def test_what_fails_on_the_base_too_is_not_the_changes_doing(pantry):
    reference = pantry.reference()
    pantry.pack(CALLS.replace("Open from", "Open till"))
    run = pantry.run(AGAINST, reference=reference)
    assert (run.verdict, is_partial(run), changes(run)) == ("pass", True, {"sign": "fails on the base"})
    assert "edits 1 call: `sign`" in pantry.comment


def test_a_blip_fails_nothing_and_an_outage_is_named(pantry):
    pantry.server["args"] = ["-S", "shelf.py"]
    peeks = [{"id": f"c{box}", "tool": "peek", "arguments": {"box": box}} for box in range(12)]
    pantry.pack(json.dumps({"calls": peeks}))
    pantry.commit()
    reference = pantry.reference()
    for box in range(12):
        (pantry.top / f"unsteady-{box}").write_text("")
    assert pantry.run(reference=reference).verdict == "pass"
    pantry.backend.write_text("The backend answered 503.")
    run = pantry.run(AGAINST, reference=reference)
    assert (run.verdict, set(changes(run).values())) == ("error", {"outage"})


def test_calls_leave_the_agents_figures_alone_and_outlast_a_change_of_model(pantry):
    pantry.pack(SCENARIO)
    alone = pantry.run(policy=reading_the_sign).summary
    pantry.pack(CALLS + SCENARIO)
    mixed = pantry.run(policy=reading_the_sign).summary
    assert (mixed.server_use, mixed.tools, mixed.mcp.total) == (alone.server_use, alone.tools, 5)
    assert (mixed.mcp.turns_per_task, mixed.mcp.cost_per_resolved) == (2, alone.mcp.cost_per_resolved)
    pantry.fault("forgets")
    run = pantry.run("--model=haiku", reference=pantry.folder, policy=reading_the_sign)
    assert changes(run) == {"get": "regressed", "hours": "not comparable"}


def test_a_packs_calls_share_a_shard_and_take_none_of_the_budget(pantry):
    pantry.pack(CALLS + SCENARIO)
    shards = [pantry.run(f"--shard={n}/2", policy=reading_the_sign) for n in (1, 2)]
    assert sorted((len(run.tasks), run.summary.mcp.resolved) for run in shards) == [(1, 1), (4, 4)]


def test_a_secret_is_compared_and_passed_on_and_never_saved(pantry):
    secret = "sk-pantry-93f1c2d7a8b64e05"
    pantry.server["env"]["API_TOKEN"] = secret
    pantry.pack(f"""\
        calls:
          - {{id: a, tool: echo, arguments: {{text: {secret}}}, save: {{key: text}}}}
          - {{id: b, tool: echo, arguments: {{text: "{{key}}"}}, expect: {{regex: 'sk-pantry-93'}}}}
          - {{id: c, tool: read_sign, expect: {{json: {{text: "{{key}}"}}, regex: "{{key}}"}}}}
        """)
    assert [bool(reason) for reason in reasons(pantry.run()).values()] == [False, False, True]
    written = "".join(path.read_text() for path in pantry.folder.rglob("*") if path.is_file())
    assert "93f1c2d7" not in written


def test_validate_makes_the_calls(pantry):
    pantry.fault("sign")
    pantry.pack(CALLS + "  - {id: typo, tool: echo, arguments: {txt: a}}\n")
    done = pantry.without_a_key("validate")
    assert (done.returncode, "sign: failing. The result does not match" in done.stdout) == (1, True)
    assert "5 tasks (sound: 3, failing: 1, wrong rubric: 1)." in done.stdout


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("(?i)not found", "found", ["unknown"]),
        ("grams: 500}}", "grams: 5}}", ["add"]),
        ("{label: rice, grams: 500}\n", "{label: oats}\n", ["add", "get", "unknown", "sign"]),
        ("calls:\n", "calls:\n  - {id: first, tool: list_jars, description: Why}\n", []),
    ],
)
def test_a_fingerprint_covers_the_call_and_the_writes_before_it(tmp_path, old, new, changed):
    def fingerprints(text):
        (tmp_path / "pack.yaml").write_text(text)
        return {task.id: task.fingerprint for task in load(tmp_path, scenarios=["pack.yaml"]).tasks}

    before, now = fingerprints(CALLS), fingerprints(CALLS.replace(old, new))
    assert [name for name in before if before[name] != now[name]] == changed


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ("{id: add, tool: a}", "the id `add` is already used at pack.yaml:2"),
        ("{id: x}", "tool` is required"),
        ("{id: x, tool: a, expect: {jsno: 1}}", "The nearest valid one is `json`"),
        ("{id: x, tool: a, expect: {regex: '('}}", "not a regular expression"),
        ("{id: x, tool: a, expect: {request: GET /a}}", "`request` needs a sealed server"),
        ("{id: x, tool: a, replies: [{request: GET /a}]}", "`replies` needs a sealed server"),
        ("{id: x, tool: a, expect: {request: pages}}", "write it like"),
        ("{id: x, tool: a, expect: {request_json: {a: 1}}}", "say which request"),
        ("{id: x, tool: a, save: {workdir: id}}", "cannot name a saved value"),
        ("{id: x, tool: a, arguments: {a: '{b}'}, save: {b: id}}", "has yet to be made"),
        ("{id: x, tool: a, arguments: {ids: [{jar}]}}", "YAML reads `{jar}` as a mapping"),
        ("{id: x, tool: a, arguments: {path: {workdir}}}", "put quotes around it"),
        ("{id: x, tool: a, regex: a}", "`regex` belongs under `expect`"),
        ("{id: x, tool: a, expect: {not_regex: }}", "`not_regex` is empty"),
        ("""{id: x, tool: a, expect: {json: '{"a": 1}'}}""", "remove the quotes"),
    ],
)
def test_a_bad_call_is_refused_with_its_line(tmp_path, more, words):
    (tmp_path / "pack.yaml").write_text(f"{CALLS}  - {more}\n")
    message = refusal(tmp_path, scenarios=["pack.yaml"])
    assert (message.startswith("pack.yaml:20: "), words in message) == (True, True), message


def test_validate_names_a_misspelt_placeholder_and_a_place_in_another_notation(pantry):
    pantry.pack(
        CALLS.replace("{id: nope}", '{id: "{jra}"}') + "  - {id: x, tool: list_jars, save: {a: 'jars[0]'}}"
    )
    said = pantry.without_a_key("validate").stdout
    assert "pack.yaml:12: no call saves `{jra}`. The nearest valid one is `jar`." in said
    assert "no `jars[0]` to save (write a place as `items.0.id`)" in said


def test_an_excluded_call_is_never_made(pantry):
    assert "`add`, which is excluded" in refusal(
        pantry.root, scenarios=["pack.yaml"], exclude_task_ids=["add"]
    )
    pantry.pack(
        "calls:\n  - {id: a, tool: add_jar, arguments: {label: x}}\n"
        "  - {id: b, tool: list_jars, expect: {json: {count: 0}}}"
    )
    pantry.config["exclude_task_ids"] = ["a"]
    assert reasons(pantry.run()) == {"b": ""}
