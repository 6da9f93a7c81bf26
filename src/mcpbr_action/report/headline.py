"""A run's result in a few words of plain text."""

from mcpbr_action.gate.open_questions import OpenQuestions, open_questions
from mcpbr_action.record.run import Change, Run
from mcpbr_action.report.accepting import accepted_counts
from mcpbr_action.report.wording import NO_REGRESSION
from mcpbr_action.util.text import one_line, plural

_FAILING_ANYWAY: dict[Change, str] = {
    "outage": "An outage kept {} from being compared",
    "still broken": "Nothing new broke, with {} still broken",
    "drifted": "The model has drifted in {}",
    "fails on the base": "Partial result: {} failed on the base too",
}


def headline(run: Run) -> str:
    return headline_with(run, open_questions(run))


def headline_with(run: Run, questions: OpenQuestions) -> str:
    if run.problems:
        return one_line(run.problems[0].title)
    for tasks, need in ((run.needs_live_run, "a live run"), (run.needs_recording, "recording")):
        if count := len(tasks):
            return f"Partial result: {plural(count, 'task')} {'needs' if count == 1 else 'need'} {need}"
    if run.regressions:
        return f"{plural(len(run.regressions), 'task')} regressed, within the threshold"
    if accepted := accepted_counts(run):
        return f"Accepted: {accepted}"
    if questions.leave_partial(run):
        return _first_open_question(run, questions)
    if run.tasks:
        return _of_the_tasks(run)
    if run.checks is None:
        return "No tasks to run"
    if changed := len({change.tool for change in run.behaviour_changes}):
        return f"Checks passed, with changed behaviour in {plural(changed, 'tool')}"
    only = ", for the definitions only" if run.checks.of_definitions_only else ""
    return f"Checks passed with grade {run.checks.grade}{only}" if run.checks.grade else "Checks passed"


def _first_open_question(run: Run, questions: OpenQuestions) -> str:
    if questions.unconfirmed:
        return f"No confirmed regression, {len(questions.unconfirmed):,} suspected"
    for change, words in _FAILING_ANYWAY.items():
        if count := sum(task.change == change for task in questions.failing_anyway):
            return words.format(plural(count, "task"))
    if questions.incomparable:
        return "Not comparable with the reference" if run.comparison else "Nothing to compare with"
    if questions.missed_reference:
        return "Partial result: the reference is missing"
    if questions.unswept:
        return "Partial result: the tools were not swept"
    if tools := questions.unswept_tools:
        return f"Partial result: the sweep did not get to {plural(len(tools), 'tool')}"
    if tasks := questions.refused:
        return f"Partial result: the model refused {plural(len(tasks), 'task')}"
    if failures := questions.uncompared_failures:
        return f"Partial result: {plural(len(failures), 'failing task')} could not be compared"
    if tools := questions.broken_tools:
        return f"Nothing new broke, with {plural(len(tools), 'tool')} still broken"
    if errors := questions.errors_of_the_base:
        return f"Nothing new broke, with {plural(len(errors), 'error')} on the base too"
    if questions.package:
        return "Partial result: the package is not known to work"
    if questions.schemas_compared_in_part:
        return "Partial result: a schema was too large to compare in full"
    if questions.drift:
        return "The pass rate has drifted, on the base too"
    if questions.too_many_tokens:
        return "Tokens per task are still over their limit"
    return "Partial result: a limit was not applied"


def _of_the_tasks(run: Run) -> str:
    if run.comparison and any(task.change in NO_REGRESSION for task in run.comparison.tasks):
        improved = len(run.comparison.having("improved"))
        return f"No task regressed, {improved:,} improved" if improved else "No task regressed"
    with_server, without = run.summary.mcp, run.summary.baseline
    if with_server and with_server.total:
        return (
            f"Solved {with_server.resolved:,} of {plural(with_server.total, 'task')}, nothing to compare with"
        )
    if without and without.total:
        return f"Solved {without.resolved:,} of {plural(without.total, 'task')} with no server"
    return "No task was scored"
