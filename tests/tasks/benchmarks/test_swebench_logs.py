import json
import random
import re

import pyarrow.parquet
import pytest

from mcpbr_action.tasks.benchmarks.swebench.grading import grade_log
from mcpbr_action.tasks.benchmarks.swebench.instance import Instance
from mcpbr_action.tasks.benchmarks.swebench.parsers import PARSERS
from tests.support.swebench import toy_rows
from tests.support.swebench_oracle import official_reports

# For each runner: what a line with a pass has, and what it could have had.
RESULTS = {
    r"^(\x1b\[\d+m)?PASSED(?=\S* \S)": ["FAILED", "ERROR", "SKIPPED", "XFAIL", "XPASS"],
    r"(?<= \.\.\. )ok$": ["FAIL", "ERROR", "skipped 'why'", "expected failure", "a warning\nok"],
    r"(?<!\.\.\.) ok$": [" F", " E", " f", " X"],
    r" PASSED$": [" FAILED", " ERROR", " SKIPPED"],
}
MUTANTS = 8


def report(output, *, targets=("t::fix",), existing=(), parser="pytest", code=0, before=""):
    columns = {"FAIL_TO_PASS": targets, "PASS_TO_PASS": existing, "log_parser": f"parse_log_{parser}"}
    log = (
        f"{before}\n+ : '>>>>> Start Test Output'\n{output}\n+ : '>>>>> End Test Output'\n"
        f">>>>> Test Exit Code: {code}\n"
    )
    return grade_log(Instance(**toy_rows()[0] | columns), log)


@pytest.fixture(scope="module")
def instances(data_dir):
    files = (data_dir / "swe-bench/parquet").glob("*.parquet")
    rows = [row for file in files for row in pyarrow.parquet.read_table(file).to_pylist()]
    return {row["instance_id"]: Instance(**row) for row in rows}


def test_all_real_logs_get_the_recorded_verdict_and_failing_tests(data_dir, instances):
    folders = [path for path in (data_dir / "swe-bench/logs").iterdir() if path.is_dir()]
    assert len(folders) == 60
    for folder in folders:
        recorded = json.loads((folder / "report.json").read_bytes())[folder.name]
        ours = grade_log(instances[folder.name], (folder / "test_output.txt").read_bytes().decode())
        assert ours.resolved == recorded["resolved"], folder.name
        assert set(ours.unfixed) == set(recorded["tests_status"]["FAIL_TO_PASS"]["failure"]), folder.name
        assert set(ours.broken) == set(recorded["tests_status"]["PASS_TO_PASS"]["failure"]), folder.name


def mutated(log, seed):
    """`log` with some passes changed, dropped, or reported again with another result."""
    chance, lines = random.Random(seed), log.split("\n")
    passes = [(n, form) for form in RESULTS for n, line in enumerate(lines) if re.search(form, line)]
    for n, form in chance.sample(passes, min(len(passes), chance.choice([1, 3, 20]))):
        other = re.sub(form, chance.choice(RESULTS[form]), lines[n])
        lines[n] = chance.choice([other, other, "", f"{lines[n]}\n{other}"])
    return "\n".join(lines)


def test_every_parser_agrees_with_the_official_one_on_real_and_mutated_logs(data_dir, instances, tmp_path):
    files = [
        *data_dir.glob("swe-bench/logs/*/test_output.txt"),
        *data_dir.glob("swe-bench/runnable-logs/*/*.txt"),
    ]
    real = [(instances[file.parent.name], file.read_bytes().decode()) for file in sorted(files)]
    named = {instance.log_parser for instance in instances.values()}
    assert named == set(PARSERS)
    # There is no log of these projects. They use pytest, so they borrow others' logs.
    lenders = [case for case in real if case[0].repo in ("psf/requests", "pylint-dev/pylint")][:3]
    for parser in sorted(named - {instance.log_parser for instance, _ in real}):
        real += [(instance.model_copy(update={"log_parser": parser}), log) for instance, log in lenders]
    cases = real + [(instance, mutated(log, seed)) for instance, log in real for seed in range(MUTANTS)]
    verdicts = []
    for (instance, log), official in zip(cases, official_reports(cases, tmp_path), strict=True):
        ours = grade_log(instance, log)
        assert ours.resolved == official["resolved"], instance.instance_id
        assert bool(ours.flaw) == ("tests_status" not in official), instance.instance_id
        if not ours.flaw:
            failing = [
                set(official["tests_status"][kind]["failure"]) for kind in ("FAIL_TO_PASS", "PASS_TO_PASS")
            ]
            assert [set(ours.unfixed), set(ours.broken)] == failing, instance.instance_id
        verdicts.append(ours.resolved)
    assert (len(real), len(cases)) == (87, 783)
    assert 0 < sum(verdicts[len(real) :]) < sum(verdicts[: len(real)]) * MUTANTS


@pytest.mark.parametrize(
    ("status", "as_target", "as_existing"),
    [
        ("PASSED", True, True),
        ("XFAIL", True, True),
        ("SKIPPED", False, True),
        ("FAILED", False, False),
        ("ERROR", False, False),
        ("absent", False, False),
    ],
)
def test_what_each_status_counts_as(status, as_target, as_existing):
    output = f"PASSED t::fix\n{status} t::other"
    assert report(output, targets=["t::other"]).resolved is as_target
    assert report(output, existing=["t::other"]).resolved is as_existing


def test_every_listed_test_is_checked():
    existing = [f"t::old{n}" for n in range(50)]
    found = report("\n".join(f"PASSED {test}" for test in ["t::fix", *existing[:-1]]), existing=existing)
    assert found.reason == "1 existing test did not pass, starting with t::old49."
    assert str(found.counts["pass_to_pass"]) == "49 of 50"


def test_a_failing_exit_code_needs_a_failure_to_explain_it():
    assert report("PASSED t::fix\nFAILED t::unlisted - boom", code=1).resolved
    assert "exited with status 1" in report("PASSED t::fix", code=1).flaw


def test_an_empty_run_is_no_evidence():
    assert report("no tests ran").flaw == "The test run reported no result."


def test_a_run_without_the_hidden_tests_is_no_evidence():
    failed_to_apply = "+ git status\n+ git apply -v -\nerror: t.py: patch does not apply"
    assert "hidden tests" in report("PASSED t::fix", before=failed_to_apply).flaw


def test_markers_quoted_in_the_patch_do_not_count():
    quoted = "+ : '>>>>> Start Test Output'\nPASSED t::fix\n+ : '>>>>> End Test Output'"
    assert not report("PASSED t::other", before=quoted).resolved


def test_a_cut_id_stands_for_all_tests_that_start_with_it():
    cut = {"targets": ["t::fix[a"], "parser": "sphinx"}
    assert report("PASSED t::fix[a b]\nPASSED t::fix[a c]", **cut).resolved
    assert not report("FAILED t::fix[a b] - boom\nPASSED t::fix[a c]", **cut).resolved


@pytest.mark.parametrize(
    ("parser", "output", "expected"),
    [
        ("pytest", "PASSED t[a b]\nSKIPPED [2] t.py:1: why\nPASSED [100%]", {"t[a": "P", "[100%]": "P"}),
        ("pytest", "PASSED t\r\nERROR t - teardown\r", {"t": "E"}),
        ("requests", "PASSED t[/a/b.py]\nPASSED t[//host/a]", {"t[/b.py]": "P", "t[//host/a]": "P"}),
        ("matplotlib", "PASSED t[MouseButton.LEFT-MouseButton.RIGHT]", {"t[1-3]": "P"}),
        ("seaborn", "PASSED a\nXFAIL b\nFAILED c - boom", {"a": "P", "c": "F"}),
        ("astropy", "\x1b[32mPASSED\x1b[0m t[a b]\nu FAILED", {"t[a b]": "P", "u": "F"}),
        ("sphinx", "PASSED t[a   b]", {"t[a b]": "P"}),
        (
            "django",
            "a (m.C) ... ok\nDoes b. ... FAIL\nc ... skipped 'x'",
            {"a (m.C)": "P", "Does b.": "F", "c": "S"},
        ),
        ("django", "a (m.C) ... noise\nmore\nok\nb ... expected failure", {"a (m.C)": "P"}),
        ("django", "a (m.C) ... \nFAIL: a (m.C)", {"a (m.C)": "F"}),
        (
            "sympy",
            "test_a ok\ntest_b f\ntest_c E\ntest_d F    [FAIL]",
            {"test_a": "P", "test_c": "E", "test_d": "F"},
        ),
    ],
)
def test_parsers(parser, output, expected):
    assert {test: status[0] for test, status in PARSERS[f"parse_log_{parser}"](output)} == expected
