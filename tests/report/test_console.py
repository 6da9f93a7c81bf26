from mcpbr_action.report.console import console_summary
from tests.support.runs import dead_server_run, make_change, make_run, make_task, regressed_run

REGRESSED = """\
FAIL: 1 task regressed
`rename-symbol` passed 3 of 3 on `main` (a1b2c3d) and 0 of 7 here. `find_references` returns nothing.

                   This PR          `main`           No server
Solved             1 / 3            2 / 3            0 / 3
Tokens per task    41k              40k              41k
Cost per task      unknown          unknown          unknown
Effort per task    0.0 turns, 0 s   0.0 turns, 0 s   0.0 turns, 0 s
Tool definitions   16 tokens (+6)   10

Lift over no server: +33 points (95%: -20 to +71), cannot tell from 3 tasks; about 40 would tell.
Findings: 1 warning.
Spent $0.84."""


def test_a_regression():
    assert console_summary(regressed_run()) == REGRESSED


def test_it_stays_short_however_many_tasks_regress():
    names = [f"task-{number}" for number in range(300)]
    run = make_run(
        [make_task(name, "F") for name in names], [make_change(name, "regressed") for name in names]
    )
    lines = console_summary(run).splitlines()
    assert len(lines) < 25
    assert "And 290 more." in lines


def test_a_servers_log_cannot_act_on_the_terminal_or_the_workflow():
    text = console_summary(
        dead_server_run("::error::one\n  ::add-mask::two\nx ##[error]three\x1b[2J\r::four")
    )
    assert all(word in text for word in ("one", "two", "three", "four"))
    assert not any(line.lstrip().startswith("::") for line in text.splitlines())
    assert "##[" not in text
    assert "\x1b" not in text
