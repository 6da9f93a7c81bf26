"""The verdict on a log. Nothing here needs a container, so a saved log can be graded again."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mcpbr_action.record.trial import Tally
from mcpbr_action.tasks.benchmarks.swebench.instance import END, START, Instance
from mcpbr_action.tasks.benchmarks.swebench.parsers import PARSERS
from mcpbr_action.util.text import one_line, plural

_EXIT_CODE = ">>>>> Test Exit Code: "
_FIXED = {"PASSED", "XFAIL"}
_NOT_BROKEN = _FIXED | {"SKIPPED"}


@dataclass(frozen=True)
class Report:
    unfixed: Sequence[str]
    """The tests of FAIL_TO_PASS that are not shown to pass."""
    broken: Sequence[str]
    """The same for PASS_TO_PASS."""
    counts: Mapping[str, Tally]
    flaw: str = ""
    """Why the log is no evidence about any test."""

    @property
    def resolved(self) -> bool:
        return not (self.flaw or self.unfixed or self.broken)

    @property
    def reason(self) -> str:
        if self.flaw:
            return self.flaw
        if self.resolved:
            return ""
        kind, tests = ("target test", self.unfixed) if self.unfixed else ("existing test", self.broken)
        return f"{plural(len(tests), kind)} did not pass, starting with {one_line(tests[0])}."


def with_exit_code(script: str) -> str:
    """`script`, also printing the test command's status; its own is that of a later clean-up."""
    marker = script.rindex(END)
    before, after = script.rfind("\n", 0, marker) + 1, f"{script}\n".index("\n", marker)
    return (
        f"{script[:before]}tests_status=$?\n{script[before:after]}\n"
        f'echo "{_EXIT_CODE}$tests_status"{script[after:]}'
    )


def grade_log(instance: Instance, log: str) -> Report:
    # The script first prints the patch, which may quote the markers, so the last ones count.
    before, started, rest = log.rpartition(START)
    output, ended, after = rest.rpartition(END)
    statuses = dict(PARSERS[instance.log_parser](output)) if started and ended else {}
    flaw = _flaw(before, statuses, after) if started and ended else "The test run did not reach its end."
    if flaw:
        statuses = {}
    unfixed = [test for test in instance.FAIL_TO_PASS if not _shown(test, statuses, _FIXED)]
    broken = [test for test in instance.PASS_TO_PASS if not _shown(test, statuses, _NOT_BROKEN)]
    counts = {
        "fail_to_pass": _tally(instance.FAIL_TO_PASS, unfixed),
        "pass_to_pass": _tally(instance.PASS_TO_PASS, broken),
    }
    return Report(unfixed, broken, counts, flaw)


def _flaw(before: str, statuses: Mapping[str, str], after: str) -> str:
    _, applied, applying = before.rpartition("\n+ git apply ")
    if applied and re.search(r"(?m)^error: ", applying):
        return "The hidden tests could not be put in place."
    if not statuses:
        return "The test run reported no result."
    code = re.search(rf"(?m)^{_EXIT_CODE}(\d+)", after)
    if code and code[1] != "0" and not {"FAILED", "ERROR"} & set(statuses.values()):
        return f"The tests exited with status {code[1]}, though their output shows no failure."
    return ""


def _shown(test: str, statuses: Mapping[str, str], wanted: set[str]) -> bool:
    if test in statuses:
        return statuses[test] in wanted
    # Some ids were cut at a space in their parameters, and stand for every test that starts that way.
    if test.count("[") > test.count("]"):
        found = {status for name, status in statuses.items() if name.startswith(test)}
        return bool(found) and found <= wanted
    return False


def _tally(tests: Sequence[str], failing: Sequence[str]) -> Tally:
    return Tally(passed=len(tests) - len(failing), total=len(tests))
