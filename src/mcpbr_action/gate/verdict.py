"""What a run's trials add up to."""

from collections import Counter
from collections.abc import Iterator
from typing import get_args

from mcpbr_action.gate.comparison import Gate, require_comparable
from mcpbr_action.gate.decline import FALSE_ALARM_RATE
from mcpbr_action.gate.findings import judge_findings
from mcpbr_action.gate.follow_up import crashing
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
            "comparison": Gate(run, reference).comparison() if reference and served else None,
        }
    )
    unmeasured = [run.stopped_by] if run.stopped_by else list(_too_many_errors(run))
    whole = not unmeasured and not run.needs_live_run and not run.shard
    problems = [
        *_regressions(run),
        *_crashes(run, reference),
        *(() if run.shard else _decline(run)),
        *_failed_scenarios(run),
        *from_checks,
        # A figure from part of the tasks is not the figure that the limit is about.
        *(_broken_limits(run) if whole else ()),
        *(unmeasured or _unconfirmed(run)),
    ]
    # What was shown to be broken stays a failure, whatever else went unmeasured.
    run.problems = sorted(problems, key=lambda problem: problem.verdict != "fail")
    checked = run.checks is not None and all(problem.verdict != "error" for problem in from_checks)
    run.complete = whole and (served if run.tasks else checked)
    return run


def compare_saved(reference: Run, run: Run, reference_name: str) -> Run:
    """`run` as if `reference` had been its reference, except that no further trial can be had."""
    if run.tasks and not run.stopped_by:
        require_comparable(Gate(run, reference), reference_name)
    return conclude(run.model_copy(update={"reference_notes": []}), reference, run.summary.spent)


def _too_many_errors(run: Run) -> Iterator[Problem]:
    for arm in ARMS:
        results = [result for task in run.tasks if (result := task.arm(arm))]
        reasons = [result.error or "" for result in results if result.outcome == "error"]
        if len(reasons) > MAX_UNSCORED_SHARE * len(results):
            where = "with the server" if arm == "mcp" else "without the server"
            title = f"{len(reasons)} of {plural(len(results), 'task')} could not be measured {where}"
            yield Problem(kind="infrastructure", title=title, detail=Counter(reasons).most_common(1)[0][0])
            return


def _regressions(run: Run) -> Iterator[Problem]:
    compared = sum(task.compared for task in run.comparison.tasks) if run.comparison else 0
    compared = len(run.shard.tasks) if run.shard else compared
    if run.regressions and len(run.regressions) / compared > run.metadata.gate.regression_threshold:
        yield Problem(kind="regression", title=f"{plural(len(run.regressions), 'task')} regressed")


def _crashes(run: Run, reference: Run | None) -> Iterator[Problem]:
    told = set(run.regressions)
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
    if found and found.p_value <= FALSE_ALARM_RATE and round(-found.points, 6) > allowed:
        chance = "under 0.01%" if found.p_value < 1e-4 else f"{found.p_value:.2%}"
        yield Problem(
            kind="decline",
            title=f"The pass rate fell by {-found.points:.0f} points",
            detail=f"The chance of such a fall with an unchanged server is {chance}.",
        )


def _failed_scenarios(run: Run) -> Iterator[Problem]:
    failed = [] if run.compared else run.failed_scenarios
    for number, task in enumerate(failed):
        trial = task.served.telling_trial
        assert trial
        yield Problem(
            kind="scenario",
            title="A scenario failed" if number else f"{plural(len(failed), 'scenario')} failed",
            detail=f"`{task.instance_id}`: {trial.reason}",
            location=trial.failed_check or task.location,
        )


def _unconfirmed(run: Run) -> Iterator[Problem]:
    """A suspicion that errors kept open is no result. One that nobody could pursue is only noted."""
    suspected = {task.task_id for task in run.comparison.having("suspected")} if run.comparison else set()
    errors = [trial for trial in run.trials("mcp") if trial.task_id in suspected and trial.outcome == "error"]
    if errors:
        count = len({trial.task_id for trial in errors})
        yield Problem(
            kind="infrastructure",
            title=f"{plural(count, 'suspected regression')} could not be confirmed",
            detail=f"Trials of `{errors[0].task_id}` ended in errors. {errors[0].reason}",
        )


def _broken_limits(run: Run) -> Iterator[Problem]:
    gate, served, lift = run.metadata.gate, run.summary.mcp, run.summary.lift
    growth = run.comparison.token_growth if run.comparison else None
    if gate.min_pass_rate is not None and served and served.total and served.rate < gate.min_pass_rate:
        yield _over_limit(
            "The pass rate is too low", f"{served.rate:.1%}", "min_pass_rate", f"{gate.min_pass_rate:.1%}"
        )
    if gate.min_lift is not None and lift and round(lift.points, 6) < gate.min_lift:
        yield _over_limit(
            "The lift is too small", f"{lift.points:+.1f} points", "min_lift", f"{gate.min_lift:+g}"
        )
    if gate.max_token_increase is not None and growth is not None and growth > gate.max_token_increase:
        yield _over_limit(
            "Tokens per task grew too much",
            f"{growth:+.1%}",
            "max_token_increase",
            f"{gate.max_token_increase:.1%}",
        )


def _over_limit(title: str, measured: str, key: str, limit: str) -> Problem:
    return Problem(kind="limit", title=title, detail=f"It is {measured}, and `gate.{key}` is {limit}.")


def parse_fail_on(text: str | None) -> frozenset[str] | None:
    words = frozenset((text or "any").replace(",", " ").lower().split())
    valid = ["any", "never", "none", "fail", "error", *get_args(FailureKind)]
    for word in words.difference(valid):
        raise UsageError(f"`fail-on` does not know `{word}`. {suggest(word, valid)}")
    return None if "any" in words or not words else words
