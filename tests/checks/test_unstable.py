"""Definitions that differ between two starts of one build."""

import pytest

from mcpbr_action.checks.unstable_parts import differing, steadied, steadied_tools
from mcpbr_action.record.server_info import Tool
from tests.support.ledger import SERVER, Ledger, alarms, run_scenario

SHUFFLED = """\
fields = [f"field_{letter}" for letter in "abcdefghijkl"]
random.shuffle(fields)
properties["field"] = {"type": "string", "description": "The field to return.", "enum": fields}
"""
COUNTED = "starts = os.path.getsize('starts') if open('starts', 'a', 1).write('\\n') else 0\n"


@pytest.fixture
def ledger(tmp_path):
    return Ledger(tmp_path)


@pytest.mark.parametrize(
    ("start", "unstable"),
    [
        (SHUFFLED, {"get_balance": ["/inputSchema/properties/field/enum#order"]}),
        ("instructions = f'Up since {time.time()}.'", {"": ["/instructions#numbers"]}),
        ("tools.reverse()", {}),
    ],
)
def test_each_is_a_warning_and_is_recorded(ledger, start, unstable):
    ledger.write(start=start)
    status, run = ledger.check()
    assert (status, run["checks"]["unstable"]) == (0, unstable)
    assert alarms(run) == ({"unstable-definition": "warning"} if unstable else {})


def test_none_is_a_change_or_a_break_but_what_comes_with_it_is(ledger):
    start = (
        SHUFFLED + "properties['session'] = {'enum': [os.urandom(8).hex()], 'description': 'The session.'}\n"
    )
    ledger.write(start=start)
    ledger.check("-o", "main.json")
    status, run = ledger.check("--baseline-results", "main.json")
    assert (status, run["checks"]["changes"]) == (0, [])
    ledger.write(start=start + "fields.remove('field_a')")
    status, run = ledger.check("--baseline-results", "main.json")
    breaks = [found["subject"] for found in run["findings"] if found["rule"] == "breaking-change"]
    assert (status, breaks) == (1, ['field enum "field_a"'])


def test_a_replay_goes_past_them_and_a_regression_is_put_down_to_its_real_cause(ledger):
    def differences(*flags, out):
        run = run_scenario(ledger.root, {"output_regex": "40"}, *flags, out=out, checks=True)
        first = next(run.trials("mcp"))
        return run.verdict, first.replayed_turns, first.difference and first.difference.kind

    ledger.write(start=SHUFFLED)
    differences("--trials=3", out="main")
    assert differences("--baseline-results=main", out="same") == ("pass", 2, None)
    ledger.write("text('No euros')", SHUFFLED)
    assert differences("--baseline-results=main", out="broken") == ("fail", 1, "result")
    ledger.write(start=SHUFFLED + "tools[0]['description'] = ''.join(random.choices('klmnopq', k=20))")
    assert differences("--baseline-results=main", out="garbled") == ("pass", 0, "definition")


def test_the_scratch_folder_is_not_the_servers_doing(ledger):
    ledger.write(start="instructions = f'Files are in {sys.argv[1]}.'")
    run = ledger.check(server=SERVER | {"args": [*SERVER["args"], "{workdir}"]})[1]
    assert (alarms(run), list(run["checks"]["unstable"])) == ({}, [""])


def test_nor_is_what_the_checks_wrote(ledger):
    start = "tools[0]['annotations'] = {}; instructions = f'Audited: {os.path.exists(\"audit\")}'"
    ledger.write("open('audit', 'w').close() or text('Done')", start)
    assert ledger.check(config="checks: {call: [get_balance]}")[1]["checks"]["unstable"] == {}


def test_a_difference_from_the_reference_earns_more_starts(ledger):
    ledger.write(start="instructions = 'Heads.'")
    ledger.check("-o", "main.json")
    # Two starts for the handshakes and one more all agree.
    ledger.write(start=COUNTED + "instructions = 'Heads.' if starts > 4 else 'Tails.'")
    assert ledger.check("--baseline-results", "main.json")[1]["checks"]["unstable"] == {"": ["/instructions"]}


@pytest.mark.parametrize(
    ("one", "other", "noise", "change"),
    [
        (["a", "b", "c"], ["c", "a", "b"], ["b", "a", "c"], ["a", "b"]),
        ("a,b,c", "c,a,b", "b,c,a", "a,b,d"),
        ("Built at 10:04.", "Built at 10:05.", "Built at 23:59.", "Deprecated. Built at 10:04."),
        ({"a/b": "x", "c": 1}, {"a/b": "y", "c": 1}, {"a/b": "z", "c": 1}, {"a/b": "x", "c": 2}),
        ({"a": 1}, {"a": 1, "b": 2}, {"a": 1, "b": 3}, {}),
        ([{"a": 1}, {"b": 1}], [{"a": 2}, {"b": 1}], [{"a": 3}, {"b": 1}], [{"a": 1}, {"b": 2}]),
    ],
)
def test_more_of_the_same_noise_is_left_out_and_a_change_is_not(one, other, noise, change):
    parts = differing({"tool": {"x": one}}, {"tool": {"x": other}})["tool"]
    assert steadied({"x": one}, {"x": noise}, parts) == {"x": one}
    assert steadied({"x": one}, {"x": change}, parts) == {"x": change}


def test_a_tool_that_comes_and_goes_is_neither_added_nor_removed():
    steady, fickle, gone = (Tool(name=name, input_schema={}) for name in ("steady", "fickle", "gone"))
    unstable = differing({"fickle": {}}, {})
    assert steadied_tools([steady, fickle, gone], [steady], unstable) == [steady, fickle]
    assert steadied_tools([steady], [steady, fickle], unstable) == [steady]
