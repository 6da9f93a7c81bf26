import pytest

from mcpbr_action.tasks.benchmarks.swebench.grading import grade_log
from mcpbr_action.tasks.benchmarks.swebench.instance import END, START, Instance
from mcpbr_action.tasks.benchmarks.swebench.parsers import PARSERS
from tests.support.made_up import PIECES, seeded
from tests.support.swebench import toy_rows

NAMES = sorted({parser: name for name, parser in PARSERS.items()}.values())
STATUSES = {"PASSED", "FAILED", "ERROR", "SKIPPED", "XFAIL"}
WORDS = [
    *PIECES,
    *sorted(STATUSES),
    *(" ", "\n") * 12,
    *("ok", "OK", "F", "E", "FAIL: ", "ERROR: ", " ... ", " ...", "skipped", "[OK]", "[FAIL]", "[2]", " - "),
    *("test_other", "a.py::test_other[/x/y]", "MouseButton.LEFT", "\x1c", "\ud800"),
]
LINES = {"parse_log_django": ("{} ... ok", "{} ... FAIL"), "parse_log_sympy": ("{} ok", "{} F")}


def noise(rng):
    return "".join(rng.choices(WORDS, k=rng.randint(0, 40)))


def instance_for(name):
    return Instance(**toy_rows()[0] | {"log_parser": name, "FAIL_TO_PASS": ["test_it"], "PASS_TO_PASS": []})


@pytest.mark.parametrize("name", NAMES)
def test_noise_never_breaks_a_parser_or_passes_a_test(name):
    instance = instance_for(name)
    for rng in seeded(1000):
        log = noise(rng)
        assert {status for _, status in PARSERS[name](log)} <= STATUSES, rng.number
        assert not grade_log(instance, f"{START}\n{log}\n{END}").resolved, rng.number


@pytest.mark.parametrize("name", NAMES)
def test_a_result_is_read_among_noise_and_never_from_a_log_that_was_cut(name):
    instance = instance_for(name)
    passed, failed = (line.format("test_it") for line in LINES.get(name, ("PASSED {}", "FAILED {}")))
    for rng in seeded(300):
        for line in (passed, failed):
            log = rng.choice(["\n", "\r\n"]).join([noise(rng), START, noise(rng), line, noise(rng), END])
            assert grade_log(instance, log).resolved == (line is passed), rng.number
            assert not grade_log(instance, log[: rng.randrange(len(log))]).resolved, rng.number


@pytest.mark.parametrize("name", NAMES)
def test_lines_of_a_megabyte_end(name):
    """A pattern that backtracks would take hours here."""
    runs = [" ", "\t", "[", "a ", " ... ", "\x1b[", "PASSED "]
    log = "\n".join(start + run * (1_000_000 // len(run)) for run in runs for start in ("x", "PASSED x"))
    assert not grade_log(instance_for(name), f"{START}\n{log}\n{END}").resolved
