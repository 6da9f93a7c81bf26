"""What keeps a run from being a full result, though it may not fail it; and what the history shows."""

from collections.abc import Iterator
from math import prod

from mcpbr_action.gate.behaviour.requests import named
from mcpbr_action.gate.breaks import STOPPED_WORKING
from mcpbr_action.gate.findings import stopped_working
from mcpbr_action.gate.open_questions import OpenQuestions
from mcpbr_action.record.run import Change, Run, TaskChange
from mcpbr_action.record.trial import ALL_ARMS
from mcpbr_action.report.accepting import BY_THE_LABEL
from mcpbr_action.report.phrase import Phrase, code, prose
from mcpbr_action.report.wording import arm_reason, change_story, first_difference, signed
from mcpbr_action.util.text import plural

_NOT_THE_CHANGE: dict[Change, str] = {
    "drifted": "The model has drifted, and now fails on the base too: ",
    "fails on the base": "It fails on the base too: ",
}
_WHERE = {"mcp": "with the server", "baseline": "without the server", "control": "with the earlier server"}
# Less than this is not worth a sentence.
_NOTABLE_POINTS, _NOTABLE_GROWTH = 5, 0.1


def reservations(run: Run, questions: OpenQuestions) -> list[Phrase]:
    return [
        *_refusals(run),
        *_unrecorded(run),
        *_unanswered(run, questions),
        *_not_of_this_change(run, questions),
    ]


def _refusals(run: Run) -> Iterator[Phrase]:
    for arm in ALL_ARMS:
        if refused := [trial.task_id for trial in run.trials(arm) if trial.refused]:
            tasks = named(list(dict.fromkeys(refused)))
            yield prose(
                f"The model refused {plural(len(refused), 'trial')} {_WHERE[arm]}, in {tasks}. "
                "A refusal counts neither for nor against the server."
            )


def _unrecorded(run: Run) -> Iterator[Phrase]:
    for task_id, trial in {t.task_id: t for t in run.trials("mcp") if t.needs_recording}.items():
        yield Phrase(code(task_id), " needs recording. ", prose(trial.reason))
    if tasks := list(dict.fromkeys(t.task_id for t in run.trials("control") if t.needs_recording)):
        yield prose(
            f"The recordings do not answer the earlier server in {named(tasks)}, so it is no control."
        )


def _unanswered(run: Run, questions: OpenQuestions) -> Iterator[Phrase]:
    if questions.incomparable:
        yield prose(f"Nothing was checked for regressions, because {questions.incomparable}.")
    if questions.missed_reference:
        yield Phrase("The reference is missing, so what broke or drifted since then would not show.")
    if questions.unswept:
        yield Phrase(
            "The earlier server was swept and this one was not, so their behaviour was not compared."
        )
    if tools := questions.unswept_tools:
        yield prose(f"The earlier sweep called {named(tools)} and this one did not, so a change is not seen.")
    if questions.package:
        yield prose(questions.package)
    if waiting := set(questions.need_a_live_run):
        yield Phrase("There is no model key, so tasks were replayed only while the server behaved as before.")
    for task in run.tasks:
        found = next((trial.difference for trial in task.served.trials if trial.difference), None)
        if found and task.instance_id in waiting:
            yield Phrase(code(task.instance_id), " needs a live run. ", first_difference(found))
    for task in questions.uncompared_failures:
        yield Phrase(
            code(task.instance_id),
            " fails, and has nothing to be compared with. ",
            prose(arm_reason(task.mcp)),
        )
    for change in questions.unconfirmed:
        yield Phrase("Not confirmed: ", change_story(change, run))
    for tool in questions.schemas_compared_in_part:
        unknown = " changed, and is too large to compare in full; it may break calls that are not listed."
        yield Phrase("The schema of ", code(tool), unknown)
    for key in questions.unapplied_limits:
        yield prose(f"`gate.{key}` was not applied, because this run has no such figure.")


def _not_of_this_change(run: Run, questions: OpenQuestions) -> Iterator[Phrase]:
    yield from (failing_anyway(task, run) for task in questions.failing_anyway)
    for tool in questions.broken_tools:
        yield Phrase(
            "The tool ", code(tool), f" is still broken, {run.history.broken_tools[tool].since_when}."
        )
    for found in questions.errors_of_the_base:
        cause = "An outage, or an earlier change, hits" if found.subject == STOPPED_WORKING else "This is on"
        where = f" in `{found.tool}`" if found.tool else ""
        yield prose(f"{cause} the base too: `{found.rule}`{where}: {found.message}")
    if questions.drift:
        fall = -questions.drift.points
        yield Phrase(
            f"The pass rate fell by {fall:.0f} points, on the base too. "
            "The cause may be the model, a backend or an earlier change."
        )
    if questions.too_many_tokens:
        growth = run.history.token_growth
        yield prose(
            f"Earlier changes grew tokens per task by {growth:.0%}, which is past `gate.max_token_increase`."
        )
    lasting = questions.broken_tools or any(
        task.change == "still broken" for task in questions.failing_anyway
    )
    if not run.complete and _outage_lasts(questions):
        yield prose(f"No run becomes the reference while that lasts. If it is for good, {BY_THE_LABEL}.")
    if lasting or questions.too_many_tokens:
        yield prose(f"To accept what earlier changes did, {BY_THE_LABEL}.")


def failing_anyway(task: TaskChange, run: Run) -> Phrase:
    known = run.history.broken_tasks.get(task.task_id)
    if task.change == "still broken" and known:
        return Phrase(
            code(task.task_id), f" is still broken, {known.since_when}; it passed {known.before} before."
        )
    cause = _outage(task, run) if task.change == "outage" else _NOT_THE_CHANGE.get(task.change, "")
    return Phrase(cause, change_story(task, run))


def _outage(task: TaskChange, run: Run) -> str:
    assert run.comparison
    if task.now.passed:
        return "An outage ended during the run: "
    behind = run.base and run.base.metadata.is_other_code_than(run.comparison.reference)
    other = "a change that was merged since the reference" if behind else "a change outside the repository"
    return f"An outage, or {other}, hits the base too: "


def _outage_lasts(questions: OpenQuestions) -> bool:
    tasks = (task.change == "outage" and not task.now.passed for task in questions.failing_anyway)
    return any(tasks) or bool(stopped_working(questions.errors_of_the_base))


def drift_sentence(run: Run) -> str:
    """Small steps add up. Each is over the tasks that it shares with the run before."""
    steps = run.history.points[1:]
    points, growth = sum(step.points for step in steps), prod(1 + step.token_growth for step in steps) - 1
    moves = [f"the pass rate has moved by {signed(points)} points"] * (abs(points) >= _NOTABLE_POINTS)
    moves += [f"tokens per task have moved by {growth:+.0%}"] * (abs(growth) >= _NOTABLE_GROWTH)
    if len(steps) < 2 or not moves:
        return ""
    start = run.history.points[0].origin
    return f"Over {plural(len(steps), 'run')} since {start.timestamp:%Y-%m-%d}, {', and '.join(moves)}."
