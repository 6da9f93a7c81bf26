"""What a run's trials add up to."""

from collections import Counter
from collections.abc import Iterator
from itertools import product
from typing import get_args

from mcpbr_action.gate.comparison import Gate, require_comparable
from mcpbr_action.gate.decline import FALSE_ALARM_RATE
from mcpbr_action.gate.edits import edits, noun_for
from mcpbr_action.gate.findings import judge_findings, stopped_working
from mcpbr_action.gate.follow_up import crashing
from mcpbr_action.gate.history import remember
from mcpbr_action.gate.limits import broken_limits
from mcpbr_action.gate.totals import summarise
from mcpbr_action.record.run import FailureKind, Problem, Run
from mcpbr_action.record.trial import ARMS
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.text import plural
from mcpbr_action.util.validation import suggest

MAX_UNSCORED_SHARE = 0.1


def conclude(run: Run, reference: Run | None, spent: float | None) -> Run:
    """`run` with its sums, its comparison and its verdict."""
    run, from_checks = judge_findings(run, reference)
    served = any(run.trials("mcp"))
    run = run.model_copy(
        update={
            "summary": summarise(run.tasks, run.server, spent),
            "comparison": Gate(run, reference).comparison()
            if (reference or run.has_base) and served
            else None,
        }
    )
    run.history, run.edits = remember(run, reference), edits(run, reference)
    unmeasured = [run.stopped_by] if run.stopped_by else [*_too_many_errors(run), *_mostly_refused(run)]
    outage = _is_during_an_outage(run, reference)
    # A few unrecorded requests may come in every run, so they must not block a reference.
    unrecorded = run.needs_recording and not any(trial.scored for trial in run.trials("mcp"))
    whole = not (unmeasured or outage or run.needs_live_run or unrecorded or run.shard)
    problems = [
        *_regressions(run),
        *_crashes(run, reference),
        *(() if run.shard else _decline(run)),
        *_failed_scenarios(run),
        *from_checks,
        # A figure from part of the tasks is not the figure that the limit is about.
        *(broken_limits(run) if whole else ()),
        *(unmeasured or _unconfirmed(run)),
        *(_wide_outage(run) if outage else ()),
    ]
    run.accepted = [problem for problem in problems if problem.acceptable and run.metadata.accepted]
    # What was shown to be broken stays a failure, whatever else went unmeasured.
    standing = (problem for problem in problems if problem not in run.accepted)
    run.problems = sorted(standing, key=lambda problem: problem.verdict != "fail")
    checked = run.checks is not None and all(problem.verdict != "error" for problem in from_checks)
    run.complete = whole and (served if run.tasks else checked)
    return run


def compare_saved(reference: Run, run: Run, reference_name: str) -> Run:
    """`run` as if `reference` had been its reference, except that no further trial can be had."""
    if run.tasks and not run.stopped_by:
        require_comparable(Gate(run, reference), reference_name)
    return conclude(run.model_copy(update={"reference_notes": []}), reference, run.summary.spent)


def _too_many_errors(run: Run) -> Iterator[Problem]:
    """Calls are counted apart, so that many of them cannot hide a model that never answered."""
    for arm, calls in product(ARMS, (False, True)):
        results = [result for task in run.tasks if task.is_call == calls and (result := task.arm(arm))]
        reasons = [result.error or "" for result in results if result.outcome == "error"]
        if len(reasons) > MAX_UNSCORED_SHARE * len(results):
            where = "with the server" if arm == "mcp" else "without the server"
            among = plural(len(results), "call" if calls else "task")
            title = f"{len(reasons)} of {among} could not be measured {where}"
            yield Problem(kind="infrastructure", title=title, detail=Counter(reasons).most_common(1)[0][0])
            return


def _mostly_refused(run: Run) -> Iterator[Problem]:
    """Fewer leave a partial result. They come back in every run, so they must not block a reference."""
    results = [result for task in run.tasks if not task.is_call and (result := task.mcp or task.baseline)]
    refused = sum(result.refused for result in results)
    if 2 * refused > len(results) and not run.shard:
        yield Problem(
            kind="infrastructure",
            title=f"The model refused {refused:,} of {plural(len(results), 'task')}",
            detail="That says nothing about the server. Choose another `model`, or other tasks.",
        )


def _regressions(run: Run) -> Iterator[Problem]:
    compared = sum(task.compared for task in run.comparison.tasks) if run.comparison else 0
    compared = len(run.shard.tasks) if run.shard else compared
    if run.regressions and len(run.regressions) / max(compared, 1) > run.metadata.gate.regression_threshold:
        yield Problem(
            kind="regression", title=f"{plural(len(run.regressions), 'task')} regressed", acceptable=True
        )


def _crashes(run: Run, reference: Run | None) -> Iterator[Problem]:
    explained = run.having("regressed", "accepted", "outage")
    told = {task.task_id for task in explained}
    tasks = [task for task, more in crashing(run, reference) if not more and task.instance_id not in told]
    if tasks:
        reason = next(trial.reason for trial in tasks[0].served.trials if trial.server_fault)
        yield Problem(
            kind="server",
            title=f"The server crashed or hung in {plural(len(tasks), 'task')}",
            detail=f"In every trial of `{tasks[0].instance_id}`: {reason}",
        )


def _decline(run: Run) -> Iterator[Problem]:
    found = run.comparison.decline if run.comparison else None
    allowed = 100 * run.metadata.gate.regression_threshold
    if found and found.p_value <= FALSE_ALARM_RATE and not found.drift and round(-found.points, 6) > allowed:
        chance = "under 0.01%" if found.p_value < 1e-4 else f"{found.p_value:.2%}"
        yield Problem(
            kind="decline",
            title=f"The pass rate fell by {-found.points:.0f} points",
            detail=f"The chance of such a fall with an unchanged server is {chance}.",
            acceptable=True,
        )


def _failed_scenarios(run: Run) -> Iterator[Problem]:
    failed = [] if run.compared else run.failed_scenarios
    for number, task in enumerate(failed):
        trial = task.served.telling_trial
        assert trial
        yield Problem(
            kind="scenario",
            title=f"A {noun_for([task])} failed"
            if number
            else f"{plural(len(failed), noun_for(failed))} failed",
            detail=f"`{task.instance_id}`: {trial.reason}",
            location=trial.failed_check or task.location,
        )


def _unconfirmed(run: Run) -> Iterator[Problem]:
    """A suspicion that errors kept open is no result. One that nobody could pursue is only noted."""
    suspected = {task.task_id for task in run.having("suspected")}
    errors = [
        trial
        for trial in run.trials("mcp", "control")
        if trial.task_id in suspected and trial.outcome == "error"
    ]
    if errors:
        count = len({trial.task_id for trial in errors})
        yield Problem(
            kind="infrastructure",
            title=f"{plural(count, 'suspected regression')} could not be confirmed",
            detail=f"Trials of `{errors[0].task_id}` ended in errors. {errors[0].reason}",
        )


def _is_during_an_outage(run: Run, reference: Run | None) -> bool:
    if not reference or run.metadata.accepted:
        return False
    tasks = run.having("outage")
    # Nothing outside can reach a sealed server.
    sealed = run.checks and run.checks.sweep
    tools = [found for found in stopped_working(run.findings) if found.on_base and not sealed]
    return bool(tasks or tools)


def _wide_outage(run: Run) -> Iterator[Problem]:
    """Tasks whose calls err on both servers are as unmeasured as those with no score."""
    hit = {task.task_id for task in run.having("outage")}
    trials = (trial for trial in run.trials("control") if trial.task_id in hit)
    erring = {
        t.task_id for t in trials if t.server_fault or any(use.errors for use in t.server_tools.values())
    }
    if len(erring) > MAX_UNSCORED_SHARE * len(run.tasks) and not run.shard:
        yield Problem(
            kind="infrastructure",
            title=f"An outage kept {len(erring):,} of {plural(len(run.tasks), 'task')} from being measured",
            detail="Their calls fail on the base too, so this change is not the cause. Run it again later.",
        )


def parse_fail_on(text: str | None) -> frozenset[str] | None:
    words = frozenset((text or "any").replace(",", " ").lower().split())
    valid = ["any", "never", "none", "fail", "error", *get_args(FailureKind)]
    for word in words.difference(valid):
        raise UsageError(f"`fail-on` does not know `{word}`. {suggest(word, valid)}")
    return None if "any" in words or not words else words
