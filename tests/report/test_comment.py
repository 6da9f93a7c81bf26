import pytest

from mcpbr_action.record.run import Lift, Problem, Totals
from mcpbr_action.record.trial import Tally
from mcpbr_action.report.headline import headline
from mcpbr_action.report.markdown import render_summary
from tests.report.page import Page
from tests.support.runs import dead_server_run, make_change, make_finding, make_run, make_task, regressed_run


def page(run):
    return Page(render_summary(run))


def test_the_verdict_and_its_cause_come_first():
    first, second = render_summary(regressed_run()).split("\n\n")[:2]
    assert first == "### ❌ 1 task regressed"
    assert second == (
        "`rename-symbol` passed 3 of 3 on `main` (a1b2c3d) and 0 of 7 here. "
        "`find_references` returns nothing."
    )


def test_the_table_and_the_folded_sections():
    shown = page(regressed_run())
    assert shown.row("") == ["This PR", "main", "No server"]
    assert shown.row("Solved") == ["1 / 3", "2 / 3", "0 / 3"]
    assert shown.row("Tokens per task") == ["41k", "40k", "41k"]
    assert shown.row("Tool definitions") == ["16 tokens (+6)", "10", ""]
    assert shown.row("rename-symbol")[:4] == ["regressed", "0 of 7", "3 of 3", "0 of 1"]
    assert shown.row("warning") == ["vague-description", "search", "It says little.", "Say more."]
    assert shown.row("find_references") == ["9", "7", "100%", "boom"]
    assert shown.tags.count("details") == 3
    assert "Spent $0.84." in shown.text


@pytest.mark.parametrize(
    ("run", "words"),
    [
        (make_run([make_task("a")], [make_change("a")]), "No task regressed"),
        (make_run([make_task("a")], [make_change("a", "improved")]), "No task regressed, 1 improved"),
        (make_run([make_task("a"), make_task("b", "F")]), "Solved 1 of 2 tasks, nothing to compare with"),
        (
            make_run([make_task("a")], [make_change("a", "not comparable")]),
            "Solved 1 of 1 task, nothing to compare with",
        ),
        (make_run([make_task("a", None, "P")]), "Solved 1 of 1 task with no server"),
        (make_run([make_task("a", "S", "S")]), "No task was scored"),
        (make_run(), "No tasks to run"),
    ],
)
def test_a_pass_claims_no_more_than_was_measured(run, words):
    assert headline(run) == words
    assert page(run).text.startswith(f"✅ {words}\n")


@pytest.mark.parametrize(
    ("task", "columns"),
    [
        (make_task("a"), ["This run", "No server"]),
        (make_task("a", baseline=None), ["This run"]),
        (make_task("a", mcp=None), ["No server"]),
    ],
)
def test_only_the_arms_that_ran_have_a_column(task, columns):
    assert page(make_run([task])).row("") == columns


def test_a_dead_server_shows_its_stderr_and_no_score():
    shown = page(dead_server_run())
    assert shown.text.startswith("❌ The server would not start\nIt exited with status 2.\nDEMO_KEY not set")
    assert not {"table", "details"} & set(shown.tags)


@pytest.mark.parametrize("kind", ["budget", "interrupted", "infrastructure"])
def test_an_unfinished_run_keeps_errors_out_of_the_score(kind):
    tasks = [make_task("done"), make_task("broken", "E"), make_task("late", "S", "S")]
    shown = page(make_run(tasks, problems=[Problem(kind=kind, title="Stopped early")]))
    assert shown.text.startswith("⚠️ Stopped early")
    assert shown.row("Solved") == ["1 / 1", "0 / 2"]
    assert shown.row("Not scored") == ["2 tasks", "1 task"]
    assert shown.row("broken") == ["error", "0 of 1", "The model API is overloaded."]
    assert shown.row("late") == ["not run", "not run", "The budget is spent."]


def test_later_problems_follow_under_their_titles():
    run = regressed_run()
    run.problems.append(Problem(kind="budget", title="The budget ran out", detail="Raise `budget`."))
    assert page(run).text.splitlines()[2] == "The budget ran out: Raise budget."


@pytest.mark.parametrize(
    ("spent", "words"),
    [(None, "Spend unknown"), (0.001, "Spent under $0.01."), (1234.5, "Spent $1,234.50.")],
)
def test_spend_is_never_rounded_or_defaulted_to_nothing(spent, words):
    text = page(make_run([make_task("a")], summary={"spent": spent})).text
    assert words in text
    assert "$0.00" not in text


@pytest.mark.parametrize(
    ("reading", "figures", "words"),
    [
        ("helps", (25, 4.2, 45), "+25 points (95%: +4 to +45), the server helps."),
        ("helps", (9, 0.3, 18), "+9 points (95%: +0.3 to +18), the server helps."),
        ("hurts", (-25, -45, -4), "-25 points (95%: -45 to -4), the server hurts."),
        (
            "cannot tell",
            (0, -9, 9),
            "0 points (95%: -9 to +9), cannot tell from 20 tasks; about 80 would tell.",
        ),
    ],
)
def test_the_lift_has_its_interval_and_reading(reading, figures, words):
    points, low, high = figures
    lift = Lift(points=points, low=low, high=high, tasks=20, reading=reading, tasks_needed=80)
    assert f"Lift over no server: {words}" in page(make_run(summary={"lift": lift})).text


def test_what_undermines_the_figures_is_said_outside_the_folds():
    run = make_run(
        [make_task("a")],
        metadata={"scripted_model": True},
        summary={
            "server_use": Tally(total=4),
            "mcp": Totals(total=1, stopped={"turn_limit": 2, "time_limit": 1}),
        },
        notes=["There is no reference yet."],
    )
    shown = Page(render_summary(run).partition("<details>")[0])
    for words in ("model was scripted", "never used the server in 4 trials", "There is no reference yet."):
        assert words in shown.text
    assert shown.row("Trials stopped") == ["2 by turn limit, 1 by time limit", ""]
    assert "scripted" not in page(regressed_run()).text
    assert "never used" not in page(regressed_run()).text


@pytest.fixture(scope="module")
def large_run():
    names = [f"課題-{number:04}" for number in range(1500)]
    run = make_run(
        [make_task(name, "F" if name in names[-30:] else "P") for name in names],
        [make_change(name, "regressed" if name in names[-30:] else "unchanged") for name in names],
        findings=[*(make_finding("note") for _ in range(1200)), make_finding("error", rule="the-worst")],
        notes=["A note. " * 500] * 3,
    )
    run.problems.append(Problem(kind="infrastructure", title="Outage", log="line\n" * 100_000))
    return run


@pytest.mark.parametrize("limit", [64_000, 10_000, 2_000, 600, 100])
def test_a_large_run_is_shortened_to_whole_markup_with_its_verdict(large_run, limit):
    text = render_summary(large_run, limit=limit)
    assert len(text.encode()) <= limit
    assert "30 tasks regressed" in text.splitlines()[0]
    assert "Shortened to fit" in Page(text).text


def test_the_least_telling_rows_go_first(large_run):
    text = render_summary(large_run)
    assert len(text.encode()) > 63_000
    shown = Page(text)
    assert shown.row("課題-1499")[0] == "regressed"
    assert shown.row("error")[0] == "the-worst"
    kept = sum(row[0].startswith("課題") for row in shown.rows)
    assert f"And {1500 - kept} more." in shown.text
    assert "And 21 more." in shown.text  # Of 31 causes.


def test_a_report_that_just_fits_is_whole():
    whole = render_summary(regressed_run())
    size = len(whole.encode())
    assert render_summary(regressed_run(), limit=size) == whole
    assert "Shortened" not in whole
    assert "Shortened" in render_summary(regressed_run(), limit=size - 1)


def test_a_new_scenario_that_fails_is_a_partial_result():
    added = make_task("added", "F")
    added.must_pass = True
    text = page(make_run([make_task("a"), added], [make_change("a"), make_change("added", "new")])).text
    assert text.startswith("☑️")
    assert "added fails, and has nothing to be compared with." in text
