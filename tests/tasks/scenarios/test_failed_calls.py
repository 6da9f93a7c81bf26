"""What a rubric makes of a call that failed without `isError`, and of a pattern that does not end."""

import os

import pytest
import yaml

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.demo.scripted_model import ScriptedModel, call, say
from mcpbr_action.run.terminal import run_in_terminal
from tests.support.ledger import SERVER, Ledger
from tests.support.run_request import request_for

ENDLESS, BAIT = r"^(\d|\d\d)+$", "1" * 90 + "x"


def run(root, check, *flags, out="out", account="A-17", **settings):
    def policy(request):
        if request.results:
            return say(request.results[-1])
        return call(request.tool("get_balance"), {"account": account})

    config = {"mcp_server": SERVER, "scenarios": ["pack.yaml"], "checks": False, "trials": 1} | settings
    (root / "mcpbr.yaml").write_text(yaml.safe_dump(config))
    (root / "pack.yaml").write_text(
        yaml.safe_dump({"scenarios": [{"id": "a", "prompt": "?", "rubric": [check]}]})
    )
    with ScriptedModel(policy) as model:
        environ = {"PATH": os.environ["PATH"]} | model.environ
        return run_in_terminal(request_for(["-M", f"--output-dir={out}", *flags], environ, Checkout(root)))


@pytest.mark.parametrize(
    "answer",
    ["text(json.dumps({'success': False}))", "text('No luck.', structuredContent={'error': {'code': 4}})"],
)
def test_a_report_of_failure_does_not_count_unless_errors_are_allowed(tmp_path, answer):
    Ledger(tmp_path).write(answer)
    failed = run(tmp_path, {"must_call": "get_balance"})
    assert (failed.verdict, "returned an error" in next(failed.trials("mcp")).reason) == ("fail", True)
    assert run(tmp_path, {"must_call": "get_balance", "allow_error": True}, out="allowed").verdict == "pass"


@pytest.mark.parametrize(("words", "warned"), [("Error: the ledger is locked", True), ("40 euros", False)])
def test_words_of_failure_count_with_a_warning(tmp_path, words, warned):
    Ledger(tmp_path).write(f"text({words!r})")
    assert run(tmp_path, {"must_call": "get_balance"}).verdict == "pass"
    assert (words in (tmp_path / "out" / "summary.md").read_text()) == warned


@pytest.mark.parametrize(
    "check", [{"output_regex": ENDLESS}, {"must_not_call": "*", "arguments_regex": {"account": ENDLESS}}]
)
def test_a_rubrics_pattern_that_does_not_end_is_an_error(tmp_path, check):
    Ledger(tmp_path).write(f"text({BAIT!r})")
    ended = run(tmp_path, check, account=BAIT)
    assert (ended.verdict, [trial.outcome for trial in ended.trials("mcp")]) == ("error", ["error"])
    assert ENDLESS in ended.stopped_by.detail


def test_so_is_one_in_replay_ignore(tmp_path):
    Ledger(tmp_path).write()
    run(tmp_path, {"must_call": "get_balance"}, out="main")
    Ledger(tmp_path).write(f"text({BAIT!r})")
    ended = run(
        tmp_path, {"must_call": "get_balance"}, "--baseline-results=main", replay={"ignore": [ENDLESS]}
    )
    assert ended.verdict == "error"
    assert ENDLESS in ended.stopped_by.detail
