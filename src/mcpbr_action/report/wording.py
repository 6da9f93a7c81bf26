"""What every output says about a run, in plain words with no markup."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence

from mcpbr_action.gate.open_questions import open_questions
from mcpbr_action.record.base import Origin
from mcpbr_action.record.run import Comparison, Lift, Problem, Run, TaskChange
from mcpbr_action.record.trial import ArmResult, Difference
from mcpbr_action.report.phrase import Phrase, code, prose
from mcpbr_action.util.text import one_line, plural

# The changes that rest on a score in both runs and show no regression.
NO_REGRESSION = ("unchanged", "flaky", "improved")

_QUOTED = 160


def headline(run: Run) -> str:
    """The verdict's cause in a few words of plain text."""
    if run.problems:
        return one_line(run.problems[0].title)
    if run.tasks:
        return _tasks_headline(run)
    if run.checks is None:
        return "No tasks to run"
    return f"Checks passed with grade {run.checks.grade}" if run.checks.grade else "Checks passed"


def _tasks_headline(run: Run) -> str:
    if run.needs_live_run:
        count = len(run.needs_live_run)
        return f"Partial result: {plural(count, 'task')} {'needs' if count == 1 else 'need'} a live run"
    if run.regressions:
        return f"{plural(len(run.regressions), 'task')} regressed, within the threshold"
    if run.comparison and (suspected := run.comparison.having("suspected")):
        return f"No confirmed regression, {len(suspected):,} suspected"
    if run.comparison and run.comparison.incomparable:
        return "Not comparable with the reference"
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


def changes(run: Run) -> dict[str, TaskChange]:
    return {task.task_id: task for task in run.comparison.tasks} if run.comparison else {}


def regressions(run: Run) -> dict[str, Phrase]:
    """For each task that regressed, its counts before and now, and why it fails."""
    if not run.comparison:
        return {}
    return {task.task_id: change_story(task, run.comparison) for task in run.comparison.having("regressed")}


def regressions_allowed(run: Run) -> bool:
    """Whether those that there are stay within `regression_threshold`."""
    return all(problem.kind != "regression" for problem in run.problems)


def other_problems(run: Run) -> list[Problem]:
    """The problems that the list of regressions does not already tell."""
    told = "regression" if run.regressions else None
    return [problem for problem in run.problems if problem.kind != told]


def change_story(task: TaskChange, comparison: Comparison) -> Phrase:
    here = ", and was replayed here." if task.replayed else f" and {task.now} here."
    counts = Phrase(f" passed {task.before} on ", _reference(comparison.reference), here)
    difference = Phrase(" ", first_difference(task.difference)) if task.difference else ""
    return Phrase(code(task.task_id), counts, difference, " " if task.detail else "", prose(task.detail))


def open_question_sentences(run: Run) -> list[Phrase]:
    """What keeps a run from being a full result, though it may not fail it."""
    said, questions = [], open_questions(run)
    if questions.incomparable:
        said.append(prose(f"Nothing was checked for regressions, because {questions.incomparable}."))
    if waiting := set(questions.need_a_live_run):
        said.append(
            Phrase("There is no model key, so tasks were replayed only while the server behaved as before.")
        )
    for task in run.tasks:
        found = next((trial.difference for trial in task.served.trials if trial.difference), None)
        if found and task.instance_id in waiting:
            said.append(Phrase(code(task.instance_id), " needs a live run. ", first_difference(found)))
    for task in questions.uncompared_failures:
        alone = " fails, and being new or edited has nothing to be compared with. "
        said.append(Phrase("The scenario ", code(task.instance_id), alone, prose(arm_reason(task.mcp))))
    if comparison := run.comparison:
        said += [Phrase("Not confirmed: ", change_story(each, comparison)) for each in questions.unconfirmed]
    return said


def reference_name(origin: Origin) -> Phrase:
    return code(origin.ref) if origin.ref else Phrase("Reference")


def _reference(origin: Origin) -> Phrase:
    commit = f" ({origin.short_commit})" if origin.commit else ""
    return Phrase(code(origin.ref) if origin.ref else "the reference", commit)


def provenance(run: Run) -> Phrase:
    """What was measured with what, and against which run."""
    meta = run.metadata
    model = Phrase(", model ", code(meta.config.model)) if meta.config.model else ""
    against = Phrase()
    if run.comparison:
        reference = run.comparison.reference
        against = Phrase(", compared with ", _reference(reference), f" of {reference.timestamp:%Y-%m-%d}")
    return Phrase(f"mcpbr-action {one_line(meta.version)}", model, against, ".")


def lift_sentence(lift: Lift) -> str:
    points, low, high = map(signed, (lift.points, lift.low, lift.high))
    reading = f"the server {lift.reading}"
    if lift.reading == "cannot tell":
        reading = f"cannot tell from {plural(lift.tasks, 'task')}"
        if lift.tasks_needed:
            reading += f"; about {lift.tasks_needed:,} would tell"
    return f"Lift over no server: {points} points (95%: {low} to {high}), {reading}."


def spend_sentence(run: Run) -> str:
    if run.summary.spent is None:
        return "Spend unknown: the model has no known price."
    return f"Spent {money(run.summary.spent)}."


def caveats(run: Run) -> list[Phrase]:
    """What a reader must know before trusting the figures."""
    said = []
    if run.metadata.scripted_model:
        said.append("The model was scripted: these figures say nothing about a real agent, and cost nothing.")
    if run.shard:
        said.append(f"This is shard {run.shard.index} of {run.shard.count}; `merge` gives the run's verdict.")
    use = run.summary.server_use
    if use.total and not use.passed:
        said.append(
            f"The agent never used the server in {plural(use.total, 'trial')}, "
            "so these scores say nothing about what its tools do."
        )
    changes = run.comparison.tasks if run.comparison else []
    if any(task.change == "regressed" and task.before.total == 1 for task in changes):
        said.append(
            "With one trial a task in the reference, false alarms are likelier; give it `--trials 3`."
        )
    apart = Counter(task.change for task in changes if task.change in ("new", "removed", "not comparable"))
    if apart and run.compared:
        counts = ", ".join(f"{count:,} {change}" for change, count in apart.items())
        said.append(f"Some tasks were not checked for regressions: {counts}.")
    notes = dict.fromkeys([*said, *_unapplied_limits(run), *run.reference_notes, *run.notes])
    return [*map(prose, notes), *volatile_advice(run)]


def _unapplied_limits(run: Run) -> list[str]:
    """A limit with nothing to measure it on must not seem to have held."""
    if run.shard:
        return []
    whole = run.complete
    measured = {
        "min_pass_rate": whole and run.summary.mcp,
        "min_lift": whole and run.summary.lift,
        "max_token_increase": whole and run.comparison and run.comparison.token_growth is not None,
    }
    return [
        f"`gate.{key}` was not applied, because this run has no such figure."
        for key, figure in measured.items()
        if getattr(run.metadata.gate, key) is not None and not figure
    ]


def arm_result(result: ArmResult | None) -> str:
    if result is None:
        return ""
    if result.tally.total:
        return str(result.tally)
    return "error" if result.outcome == "error" else "not run"


def arm_reason(result: ArmResult | None) -> str:
    """Why the arm did not pass, if it did not."""
    trial = result.telling_trial if result and not result.resolved else None
    return trial.reason if trial else ""


def signed(number: float) -> str:
    # An interval that just excludes zero must not seem to end there.
    if abs(number) < 1:
        return f"{number:+.1f}" if round(number, 1) else "0"
    return f"{number:+,.0f}"


def money(usd: float | None) -> str:
    if usd is None:
        return "unknown"
    return "under $0.01" if 0 < usd < 0.005 else f"${usd:,.2f}"


def rough(count: float) -> str:
    if count >= 999_500:
        return f"{count / 1e6:,.1f}M"
    return f"{count / 1e3:.0f}k" if count >= 9_999.5 else f"{count:,.0f}"


def first_difference(difference: Difference) -> Phrase:
    return Phrase("First difference: ", *_described(difference))


def _described(found: Difference) -> tuple[str | Phrase, ...]:
    before, now = (code(text, _QUOTED) if text.strip() else "nothing" for text in (found.before, found.now))
    match found.kind:
        case "result":
            arguments = code(json.dumps(found.arguments, ensure_ascii=False), _QUOTED)
            return code(found.tool), " with ", arguments, " returned ", before, ", and now returns ", now, "."
        case "definition" if not found.before or not found.now:
            return "the tool ", code(found.tool), " is new." if found.now else " is gone."
        case "definition":
            return "the definition of ", code(found.tool), " read ", before, ", and now reads ", now, "."
        case "instructions":
            return "the server's instructions said ", before, ", and now say ", now, "."
    return (
        f"none that the agent saw, yet the same steps {found.now} where they {found.before} before. ",
        "The server changed the workspace differently, or the task is flaky.",
    )


def recorded_when(origins: Sequence[Origin]) -> str:
    oldest = min(origins, key=lambda origin: origin.timestamp)
    return f"recorded {oldest.timestamp:%Y-%m-%d}" + (f" at {oldest.short_commit}" if oldest.commit else "")


def replay_sentence(run: Run) -> str:
    replayed = [trial.recorded for trial in run.trials("mcp") if trial.recorded]
    served, bare = run.summary.mcp, run.summary.baseline
    if served and served.replayed:
        return (
            f"{served.replayed:,} of {plural(len(run.tasks), 'task')} replayed ({recorded_when(replayed)})."
        )
    return "The trials with no server come from the reference." if bare and bare.replayed else ""


def volatile_advice(run: Run) -> Iterator[Phrase]:
    noisy = [(t.task_id, t.difference) for t in run.trials("mcp") if t.difference and t.difference.volatile]
    if noisy:
        patterns = Counter(pattern for _, difference in noisy for pattern in difference.volatile)
        tasks = plural(len({task_id for task_id, _ in noisy}), "task")
        # A pattern has no quote in it, so this is YAML that can be pasted.
        listed = ", ".join(f"'{pattern}'" for pattern, _ in patterns.most_common(4))
        yield Phrase(
            f"Replay of {tasks} ended at text that looks volatile. If it means nothing to the agent, add ",
            code(f"replay: {{ignore: [{listed}]}}", 1000),
            " to the config.",
        )
