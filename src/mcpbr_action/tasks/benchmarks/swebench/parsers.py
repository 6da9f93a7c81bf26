"""A test run's output as a status for each test.

A row's test ids are whatever the official parser made of the reference run, oddities included, so
these must cut ids in the same places. For a repeated id the last line wins.
"""

import re
from collections.abc import Callable, Iterator, Mapping

from mcpbr_action.util.text import printable

Results = Iterator[tuple[str, str]]
Parser = Callable[[str], Results]

_STATUS = "PASSED|FAILED|ERROR|SKIPPED|XFAIL"
# `SKIPPED [2] file.py:10: reason` counts tests and names none.
_STATUS_FIRST = re.compile(rf"(?!SKIPPED \[\d+\])({_STATUS})\s+(\S.*)")
_STATUS_LAST = re.compile(rf"(\S.*) ({_STATUS})")
_DJANGO_ENDINGS = {"ok": "PASSED", "OK": "PASSED", "FAIL": "FAILED", "ERROR": "ERROR"}
_SYMPY_ENDINGS = {"ok": "PASSED", "F": "FAILED", "E": "ERROR"}


def _lines(log: str) -> list[str]:
    return [line.rstrip() for line in log.split("\n")]


def _pytest(log: str) -> Results:
    """An id ends at its first space, even inside its parameters."""
    for line in _lines(log):
        if found := _STATUS_FIRST.match(line):
            yield found[2].split()[0], found[1]


def _pytest_short_paths(log: str) -> Results:
    """A parameter that is an absolute path keeps only its last part."""
    for test, status in _pytest(log):
        name, _, rest = test.partition("[")
        parameter, closed, _ = rest.rpartition("]")
        if parameter.startswith("/") and not parameter.startswith("//") and "*" not in parameter:
            parameter = f"/{parameter.rpartition('/')[2]}"
        yield f"{name}[{parameter}]" if closed else test, status


def _matplotlib(log: str) -> Results:
    return _pytest(log.replace("MouseButton.LEFT", "1").replace("MouseButton.RIGHT", "3"))


def _seaborn(log: str) -> Results:
    return (result for result in _pytest(log) if result[1] in ("PASSED", "FAILED"))


def _pytest_whole_ids(log: str) -> Results:
    """Ids keep their spaces, each run of them as one, and old versions of pytest put the status last."""
    for line in _lines(re.sub(" +", " ", printable(log))):
        if found := _STATUS_FIRST.match(line):
            test = found[2] if found[1] == "PASSED" else found[2].partition(" - ")[0]
            yield test, found[1]
        elif found := _STATUS_LAST.fullmatch(line):
            yield found[1], found[2]


def _django(log: str) -> Results:
    pending = None
    for line in map(str.strip, _lines(log)):
        test, dots, ending = line.rpartition(" ... ")
        if " ... skipped" in line:
            yield line.partition(" ... skipped")[0], "SKIPPED"
            pending = None
        elif dots and ending.strip() in _DJANGO_ENDINGS:
            yield test, _DJANGO_ENDINGS[ending.strip()]
            pending = None
        elif dots or line.endswith(" ..."):
            # The test's own output pushed its result to a later line.
            pending = f"{line} ".partition(" ... ")[0]
        elif line.startswith(("FAIL: ", "ERROR: ")):
            # A failed subtest shows only in this report.
            heading, _, test = line.partition(": ")
            yield test, _DJANGO_ENDINGS[heading]
        elif pending and line.startswith("ok"):
            yield pending, "PASSED"
            pending = None


def _sympy(log: str) -> Results:
    for line in _lines(log):
        # The last line of a file also carries that file's result.
        words = line.removesuffix("[OK]").removesuffix("[FAIL]").split()
        if len(words) > 1 and words[0].startswith("test_") and words[-1] in _SYMPY_ENDINGS:
            yield words[0], _SYMPY_ENDINGS[words[-1]]


_PROJECTS: Mapping[Parser, str] = {
    _pytest: "astroid flask marshmallow pvlib pytest pyvista sqlfluff xarray",
    _pytest_short_paths: "pydicom pylint requests",
    _pytest_whole_ids: "astropy scikit sphinx",
    _matplotlib: "matplotlib",
    _seaborn: "seaborn",
    _django: "django",
    _sympy: "sympy",
}
PARSERS: Mapping[str, Parser] = {
    f"parse_log_{project}": parser for parser, projects in _PROJECTS.items() for project in projects.split()
}
"""By a row's `log_parser`."""
