from xml.etree import ElementTree

import pytest

from mcpbr_action.gate.open_questions import is_partial
from mcpbr_action.record.run import Problem
from mcpbr_action.report.junit import junit_xml
from tests.support.runs import dead_server_run, make_change, make_run, make_task, regressed_run


def results(run):
    cases = ElementTree.fromstring(junit_xml(run)).iter("testcase")
    return {case.get("name"): " ".join(child.tag for child in case) or "passed" for case in cases}


@pytest.mark.parametrize(
    ("trials", "change", "expected"),
    [
        ("P", None, "passed"),
        ("F", None, "failure"),
        ("E", None, "error"),
        ("S", None, "skipped"),
        ("F", "new", "failure"),
        ("F", "not comparable", "failure"),
        ("Fe", "unmeasured", "failure"),
        ("Fff", "regressed", "failure"),
        ("PFfff", "regressed", "failure"),
        ("F", "unchanged", "skipped"),
        ("F", "accepted", "skipped"),
        ("F", "outage", "skipped"),
        ("F", "still broken", "skipped"),
        ("Fp", "flaky", "skipped"),
        ("E", "unmeasured", "error"),
    ],
)
def test_the_mcp_arm(trials, change, expected):
    run = make_run([make_task("a", trials, None)], change and [make_change("a", change)])
    partial = {"verdict": "skipped"} if is_partial(run) else {}
    assert results(run) == {"a [mcp]": expected, **partial}


@pytest.mark.parametrize(("trials", "expected"), [("P", "passed"), ("F", "skipped"), ("E", "error")])
def test_a_miss_in_the_baseline_arm_is_never_a_failure(trials, expected):
    assert results(make_run([make_task("a", None, trials)])) == {"a [baseline]": expected}


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("server", "failure"),
        ("regression", "failure"),
        ("infrastructure", "error"),
        ("budget", "error"),
        ("interrupted", "error"),
    ],
)
def test_a_run_that_did_not_pass_has_a_red_case_though_its_tasks_passed(kind, expected):
    run = make_run([make_task("a", "P", "P")], problems=[Problem(kind=kind, title="Trouble")])
    assert sorted(results(run).values()) == [expected, "passed", "passed"]


def test_a_regression_is_red_even_if_the_record_lacks_its_trials():
    assert list(results(make_run([], [make_change("a", "regressed")])).values()) == ["failure"]


def test_a_run_with_no_tasks_has_one_green_case():
    assert results(make_run()) == {"verdict": "passed"}


def test_the_shape_that_readers_need():
    root = ElementTree.fromstring(junit_xml(regressed_run()))
    assert [root.get(count) for count in ("tests", "failures", "errors", "skipped")] == ["6", "1", "0", "4"]
    for suite in root:
        assert {"name", "time", "tests", "failures", "errors", "skipped"} <= set(suite.attrib)
        assert all(set(case.attrib) == {"name", "classname", "time"} for case in suite)
    assert "passed 3 of 3 on `main` (a1b2c3d) and 0 of 7 here" in root.find(".//failure").text
    assert "Not a regression (unchanged)" in root.find(".//skipped").get("message")


def test_text_that_xml_forbids_still_parses():
    text = "\x1b[31m<a>&]]>\x00\x0b\uffff"
    assert "<a>&]]>\ufffd" in ElementTree.fromstring(junit_xml(dead_server_run(text))).find(".//failure").text
    run = make_run([make_task(text, "F", None, reason=text, failing_tests=[text])])
    assert list(results(run).values()) == ["failure"]
