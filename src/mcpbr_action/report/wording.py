"""What every output says about a run, in plain words with no markup."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence

from mcpbr_action.record.base import Origin
from mcpbr_action.record.run import Lift, Problem, Run, TaskChange
from mcpbr_action.record.trial import ArmResult, Difference
from mcpbr_action.report.phrase import Phrase, code, prose
from mcpbr_action.util.text import one_line, plural

# The changes that rest on a score in both runs and show no regression.
NO_REGRESSION = ("unchanged", "flaky", "improved")

_QUOTED = 160


def changes(run: Run) -> dict[str, TaskChange]:
    return {task.task_id: task for task in run.comparison.tasks} if run.comparison else {}


def regressions(run: Run) -> dict[str, Phrase]:
    """For each task that regressed, its counts before and now, and why it fails."""
    if not run.comparison:
        return {}
    return {task.task_id: change_story(task, run) for task in run.comparison.having("regressed")}


def regressions_allowed(run: Run) -> bool:
    """Whether those that there are stay within `regression_threshold`."""
    return all(problem.kind != "regression" for problem in run.problems)


def other_problems(run: Run) -> list[Problem]:
    """The problems that the list of regressions does not already tell."""
    told = "regression" if run.regressions else None
    return [problem for problem in run.problems if problem.kind != told]


def change_story(task: TaskChange, run: Run) -> Phrase:
    """The task's counts wherever it was tried, and why it fails."""
    assert run.comparison
    counts = [Phrase(f"{task.before} on ", place(run.comparison.reference))] if task.before.total else []
    if task.control.total:
        where = "on the base" if run.has_base else "with the recorded results"
        counts.append(Phrase(", " if counts else "", f"{task.control} {where}"))
    here = (
        ", and was replayed here."
        if task.replayed and counts
        else f"{' and ' * bool(counts)}{task.now} here."
    )
    difference = Phrase(" ", first_difference(task.difference)) if task.difference else ""
    return Phrase(
        code(task.task_id),
        " passed ",
        *counts,
        here,
        difference,
        " " if task.detail else "",
        prose(task.detail),
    )


def reference_name(origin: Origin) -> Phrase:
    return code(origin.ref) if origin.ref else Phrase("Reference")


def place(origin: Origin) -> Phrase:
    commit = f" ({origin.short_commit})" if origin.commit else ""
    return Phrase(code(origin.ref) if origin.ref else "the reference", commit)


def provenance(run: Run) -> Phrase:
    """What was measured with what, and against which run."""
    meta = run.metadata
    model = (
        Phrase(", model ", code(meta.config.model)) if meta.config.model and not run.has_only_calls else ""
    )
    against = Phrase()
    if run.comparison:
        reference = run.comparison.reference
        only_base = run.base is not None and reference == run.base.metadata.origin
        against = Phrase(
            ", compared with ", place(reference), "" if only_base else f" of {reference.timestamp:%Y-%m-%d}"
        )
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
    if any(task.change == "regressed" and task.before.total + task.control.total == 1 for task in changes):
        said.append(
            "With one trial a task in the reference, false alarms are likelier; give it `--trials 3`."
        )
    apart = Counter(task.change for task in changes if task.change in ("new", "removed", "not comparable"))
    if apart and run.compared:
        counts = ", ".join(f"{count:,} {change}" for change, count in apart.items())
        said.append(f"Some tasks were not checked for regressions: {counts}.")
    notes = dict.fromkeys([*said, *_without_the_base(run), *run.reference_notes, *run.notes])
    return [*map(prose, notes), *volatile_advice(run)]


def _without_the_base(run: Run) -> list[str]:
    stop = run.base.stopped_by if run.base and not run.stopped_by else None
    alone = ", so the reference decided alone" if run.compared or (run.checks and run.checks.compared) else ""
    return [f"The base could not be asked{alone}. {stop.detail}"] if stop else []


def arm_result(result: ArmResult | None) -> str:
    if result is None:
        return ""
    if result.tally.total:
        return str(result.tally)
    return "error" if result.outcome == "error" else "refused" if result.refused else "not run"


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
    """Only for patterns that no failure turned on, since ignoring one of those would hide it."""
    parted = [(trial, trial.difference) for trial in run.trials("mcp") if trial.difference]
    known = changes(run).values()
    no_worse = {
        each.task_id
        for each in known
        if each.change in NO_REGRESSION and (each.now.passed or not each.before.passed)
    }
    telling = {
        pattern
        for trial, found in parted
        if trial.outcome == "failed" and trial.task_id not in no_worse
        for pattern in found.volatile
    }
    noisy = [
        (t.task_id, found) for t, found in parted if found.volatile and telling.isdisjoint(found.volatile)
    ]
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
