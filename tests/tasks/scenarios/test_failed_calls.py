"""What a rubric makes of a call that failed without `isError`, and of a pattern that does not end."""

import pytest

from tests.support.ledger import Ledger, run_scenario

ENDLESS, BAIT = r"^(\d|\d\d)+$", "1" * 90 + "x"


@pytest.mark.parametrize(
    "answer",
    ["text(json.dumps({'success': False}))", "text('No luck.', structuredContent={'error': {'code': 4}})"],
)
def test_a_report_of_failure_does_not_count_unless_errors_are_allowed(tmp_path, answer):
    Ledger(tmp_path).write(answer)
    failed = run_scenario(tmp_path, {"must_call": "get_balance"})
    assert (failed.verdict, "returned an error" in next(failed.trials("mcp")).reason) == ("fail", True)
    assert (
        run_scenario(tmp_path, {"must_call": "get_balance", "allow_error": True}, out="allowed").verdict
        == "pass"
    )


@pytest.mark.parametrize(("words", "warned"), [("Error: the ledger is locked", True), ("40 euros", False)])
def test_words_of_failure_count_with_a_warning(tmp_path, words, warned):
    Ledger(tmp_path).write(f"text({words!r})")
    assert run_scenario(tmp_path, {"must_call": "get_balance"}).verdict == "pass"
    assert (words in (tmp_path / "out" / "summary.md").read_text()) == warned


@pytest.mark.parametrize(
    "check", [{"output_regex": ENDLESS}, {"must_not_call": "*", "arguments_regex": {"account": ENDLESS}}]
)
def test_a_rubrics_pattern_that_does_not_end_is_an_error(tmp_path, check):
    Ledger(tmp_path).write(f"text({BAIT!r})")
    ended = run_scenario(tmp_path, check, account=BAIT)
    assert (ended.verdict, [trial.outcome for trial in ended.trials("mcp")]) == ("error", ["error"])
    assert ENDLESS in ended.stopped_by.detail


def test_so_is_one_in_replay_ignore(tmp_path):
    Ledger(tmp_path).write()
    run_scenario(tmp_path, {"must_call": "get_balance"}, out="main")
    Ledger(tmp_path).write(f"text({BAIT!r})")
    ended = run_scenario(
        tmp_path, {"must_call": "get_balance"}, "--baseline-results=main", replay={"ignore": [ENDLESS]}
    )
    assert ended.verdict == "error"
    assert ENDLESS in ended.stopped_by.detail
