"""What a run's trials add up to."""

from collections import Counter
from collections.abc import Sequence

from mcpbr_action.compare.crashes import crashing
from mcpbr_action.compare.findings import judge_findings
from mcpbr_action.compare.gate import Gate
from mcpbr_action.compare.totals import summarise
from mcpbr_action.core.record import Comparison, Problem, Run
from mcpbr_action.core.text import plural
from mcpbr_action.core.trial import ARMS

MAX_UNSCORED_SHARE = 0.1


def conclude(run: Run, reference: Run | None, stopped_by: Sequence[Problem], spent: float | None) -> Run:
    """`run` with its sums, its comparison and its verdict. `stopped_by` is what ended it early."""
    run, from_checks = judge_findings(run, reference)
    unmeasured = list(stopped_by) or _too_many_errors(run)
    served = any(run.trials("mcp"))
    comparison = Gate(run, reference).comparison() if reference and served else None
    problems = [
        *from_checks,
        *_regressions(comparison),
        *_crashes(run, reference, comparison),
        *(unmeasured or _unconfirmed(comparison)),
    ]
    return run.model_copy(
        update={
            "summary": summarise(run.tasks, run.server, spent),
            "comparison": comparison,
            "complete": served and not unmeasured,
            # What was shown to be broken stays a failure, whatever else went unmeasured.
            "problems": sorted(problems, key=lambda problem: problem.verdict != "fail"),
        }
    )


def _too_many_errors(run: Run) -> list[Problem]:
    for arm in ARMS:
        reasons = [
            result.error or ""
            for task in run.tasks
            if (result := task.arm(arm)) and result.outcome == "error"
        ]
        if len(reasons) > MAX_UNSCORED_SHARE * len(run.tasks):
            where = "with the server" if arm == "mcp" else "without the server"
            title = f"{len(reasons)} of {plural(len(run.tasks), 'task')} could not be measured {where}"
            return [Problem(kind="infrastructure", title=title, detail=Counter(reasons).most_common(1)[0][0])]
    return []


def _regressions(comparison: Comparison | None) -> list[Problem]:
    regressed = comparison.having("regressed") if comparison else []
    return (
        [Problem(kind="regression", title=f"{plural(len(regressed), 'task')} regressed")] if regressed else []
    )


def _crashes(run: Run, reference: Run | None, comparison: Comparison | None) -> list[Problem]:
    told = {task.task_id for task in comparison.having("regressed")} if comparison else set()
    tasks = [task for task, more in crashing(run, reference) if not more and task.instance_id not in told]
    if not tasks:
        return []
    reason = next(trial.reason for trial in tasks[0].served.trials if trial.server_fault)
    title = f"The server crashed or hung in {plural(len(tasks), 'task')}"
    return [
        Problem(kind="server", title=title, detail=f"In every trial of `{tasks[0].instance_id}`: {reason}")
    ]


def _unconfirmed(comparison: Comparison | None) -> list[Problem]:
    suspected = comparison.having("suspected") if comparison else []
    if not suspected:
        return []
    return [
        Problem(
            kind="infrastructure",
            title=f"{plural(len(suspected), 'suspected regression')} could not be confirmed",
            detail=f"Trials of `{suspected[0].task_id}` ended in errors. {suspected[0].detail}",
        )
    ]
