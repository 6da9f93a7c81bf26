"""Whose doing a broken package is."""

from datetime import UTC, datetime

import pytest

from mcpbr_action.checks.assessment import assess
from mcpbr_action.checks.observations import Live, Observations
from mcpbr_action.checks.rule import all_rules
from mcpbr_action.config.settings import ChecksConfig
from mcpbr_action.gate.open_questions import is_partial
from mcpbr_action.gate.verdict import conclude
from mcpbr_action.record.base import Location
from mcpbr_action.record.package import Package, PackageFault, Release
from mcpbr_action.record.run import Metadata, Run

WORKS = Package(name="notes", registry="npm")
OUTAGE = WORKS.model_copy(update={"outcome": "missed", "reason": "a package registry did not answer"})


def broken(symptom, stage="start", **more):
    fault = PackageFault(stage=stage, symptom=symptom, what="fails")
    return WORKS.model_copy(update={"outcome": "broken", "faults": [fault], **more})


def by_a_release(symptom):
    return broken(symptom, releases=[Release(name="sdk", checkout="1", fresh="2")])


def run_with(package, **metadata):
    if package is None:
        return None
    seen = Observations(package=package, live=Live())
    report, findings = assess(seen, ChecksConfig(), [all_rules()["broken-package"]])
    about = Metadata(timestamp=datetime.now(UTC), version="1", config_location=Location(path="a"), **metadata)
    return Run(metadata=about, checks=report, findings=findings)


def result(reference, base, now, **metadata):
    run = run_with(now, **metadata)
    run.base = run_with(base)
    run = conclude(run, run_with(reference), 0)
    return "partial" if is_partial(run) else run.verdict


@pytest.mark.parametrize(
    ("reference", "base", "now", "expected"),
    [
        (None, None, broken("a"), "fail"),
        (WORKS, WORKS, broken("a"), "fail"),
        (None, broken("a"), broken("a"), "pass"),
        (WORKS, broken("a"), broken("a"), "partial"),
        (WORKS, broken("a"), broken("b"), "fail"),
        (broken("a"), WORKS, broken("a"), "fail"),
        (WORKS, WORKS, by_a_release("a"), "fail"),
        (WORKS, by_a_release("a"), by_a_release("b"), "partial"),
        (by_a_release("a"), None, by_a_release("a"), "partial"),
        (WORKS, None, by_a_release("a"), "partial"),
        (None, None, by_a_release("a"), "fail"),
        (WORKS, None, broken("a"), "fail"),
        (WORKS, OUTAGE, by_a_release("a"), "partial"),
        (WORKS, OUTAGE, broken("a"), "fail"),
        (None, OUTAGE, broken("a"), "partial"),
        (WORKS, None, OUTAGE, "partial"),
        (None, None, broken("", "pack"), "pass"),
        (None, WORKS, broken("", "pack"), "fail"),
    ],
)
def test_a_change_fails_only_for_what_it_broke(reference, base, now, expected):
    assert result(reference, base, now) == expected


@pytest.mark.parametrize(
    ("reference", "now", "expected"),
    [
        (WORKS, broken("a"), "fail"),
        (by_a_release("a"), by_a_release("a"), "fail"),
        (broken("a"), broken("a"), "pass"),
    ],
)
def test_a_scheduled_run_fails_for_what_broke_by_itself(reference, now, expected):
    assert result(reference, now, now, scheduled=True) == expected


def test_a_reference_from_before_the_rule_blames_no_change():
    reference = run_with(WORKS)
    reference.checks.package, reference.checks.rules = None, {"no-tools": False}
    assert conclude(run_with(broken("a")), reference, 0).verdict == "pass"
