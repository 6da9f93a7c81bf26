"""Evidence decides what a failed call means for the verdict. The words of an error only ever warn."""

import subprocess

import pytest

from tests.support.ledger import Ledger, alarms

AGAINST_MAIN = ("--baseline-results", "main.json")


@pytest.fixture
def ledger(tmp_path):
    return Ledger(tmp_path)


def after_change(ledger, before, now, **options):
    ledger.write(**before)
    ledger.check("-o", "main.json", **options)
    ledger.write(**now)
    return ledger.check(*AGAINST_MAIN, "-o", "now.json", **options)


@pytest.mark.parametrize(
    "answer",
    [
        "text('Boom', True)",
        "text('Invalid API key for A-17: connection refused with 503, rate limit not found', True)",
        "text(json.dumps({'success': False}))",
        "time.sleep(1.1) or text('Timed out', True)",
    ],
)
def test_a_call_that_worked_and_now_always_fails_is_a_break_whatever_it_says(ledger, answer):
    status, run = after_change(ledger, {}, {"answer": answer})
    (found,) = [found for found in run["findings"] if found["rule"] == "breaking-change"]
    assert (status, found["tool"], found["subject"]) == (1, "get_balance", "call")
    assert "A-17" in found["evidence"]
    assert "breaking-change" not in alarms(ledger.check("--baseline-results", "now.json")[1])


def test_data_that_read_like_an_error_does_not_excuse_a_later_break(ledger):
    before = {"answer": "text('Failed to Launch, a novel: 12 euros')"}
    assert after_change(ledger, before, {"answer": "text('Boom', True)"})[0] == 1


def test_a_passing_failure_is_no_break(ledger):
    assert after_change(ledger, {}, {"answer": "text('Boom', len(calls) < 3)"})[0] == 0


def test_a_limit_that_the_checks_used_up_is_no_break(ledger):
    two = "tools.append(tool('get_owner'))"
    status, run = after_change(ledger, {"start": two}, {"start": two, "answer": "text('Hm', len(calls) > 3)"})
    assert (status, run["checks"]["broken"]) == (0, {})


@pytest.mark.parametrize(("answer", "status"), [("given['account'] != 'A-17'", 0), ("True", 1)])
def test_the_references_call_is_made_again_when_the_example_changes(ledger, answer, status):
    now = {"start": "properties['account']['examples'] = ['B-2']", "answer": f"text('Hm', {answer})"}
    assert after_change(ledger, {}, now)[0] == status


@pytest.mark.parametrize(("answer", "status"), [("given['account'] != 'A-17'", 0), ("True", 1)])
def test_so_is_the_bases_call_where_there_is_no_reference(ledger, answer, status):
    ledger.write("text('Hm', given['account'] != 'A-17')")
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for step in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "Begin"]):
        subprocess.run(["git", *step], cwd=ledger.root, check=True)
    ledger.write(f"text('Hm', {answer})", "properties['account']['examples'] = ['B-2']")
    assert ledger.check("--against", "HEAD")[0] == status


def test_beginning_to_flag_what_a_tool_always_said_is_no_break(ledger):
    before = {"answer": "text('Error: LEDGER_URL is not set')"}
    now = {"answer": "text('Error executing tool get_balance: LEDGER_URL is not set', True)"}
    assert after_change(ledger, before, now)[0] == 0


def test_a_call_into_a_scratch_folder_is_the_same_call_in_each_run(ledger):
    start = "properties['path'] = {'type': 'string'}; tools[0]['inputSchema']['required'].append('path')"
    before = {"start": start, "answer": "text('Hm', not os.path.exists(given['path']))"}
    status, run = after_change(ledger, before, {"start": start, "answer": "text('Hm', True)"})
    assert (status, run["checks"]["calls"]["get_balance"]["arguments"][0]["path"]) == (
        1,
        "{workdir}/sample.txt",
    )


@pytest.mark.parametrize(
    "answer",
    [
        "text(json.dumps({'ok': False, 'error': 'Nein'}))",
        "text('See the data.', structuredContent={'success': False})",
        "text('Error: no such table')",
    ],
)
def test_a_failure_without_the_flag_earns_no_credit(ledger, answer):
    ledger.write(answer)
    status, run = ledger.check()
    metrics, families = run["checks"]["metrics"], run["checks"]["families"]
    assert (status, alarms(run)) == (0, {"disguised-error": "warning"})
    assert (metrics["tools_succeeded"], "latency_samples" in metrics) == (0, False)
    assert [each["grade"] for each in families if each["family"] == "performance"] == [None]


@pytest.mark.parametrize(
    ("refusal", "severity"),
    [("text('Error: please give an account')", "warning"), ("text(json.dumps({'error': 'Nein'}))", "error")],
)
def test_only_its_structure_makes_a_disguised_refusal_an_error(ledger, refusal, severity):
    ledger.write(refusal=refusal)
    assert alarms(ledger.check()[1]) == {"disguised-error": severity}


def test_it_is_no_error_while_good_calls_fail_alike(ledger):
    down = "text(json.dumps({'status': 503}))"
    ledger.write(down, refusal=down)
    assert alarms(ledger.check()[1]) == {"disguised-error": "warning"}


def test_words_of_failure_do_not_excuse_a_result_from_its_schema(ledger):
    ledger.write("text('Error: no such table')", "tools[0]['outputSchema'] = {'type': 'object'}")
    assert alarms(ledger.check()[1])["output-mismatch"] == "error"


@pytest.mark.parametrize(
    ("words", "severity"), [("Nothing is called get_owner.", "error"), ("Tool not found", "warning")]
)
def test_a_tool_is_unknown_for_certain_only_if_it_is_answered_like_a_made_up_one(ledger, words, severity):
    answer = f"text({words!r}, True) if name == 'get_owner' else text('40 euros')"
    ledger.write(answer, "tools.append(tool('get_owner'))")
    assert alarms(ledger.check()[1])["unusable-tool"] == severity
