"""What a run could not answer. With any of it, a pass is partial in every output."""

from dataclasses import dataclass

from mcpbr_action.record.run import Run, TaskChange, TaskResult


@dataclass(frozen=True)
class OpenQuestions:
    incomparable: str | None
    """Why no task could be compared."""
    need_a_live_run: list[str]
    uncompared_failures: list[TaskResult]
    """Scenarios that fail, and that the reference cannot speak for."""
    unconfirmed: list[TaskChange]


def open_questions(run: Run) -> OpenQuestions:
    waiting = run.needs_live_run
    suspected = run.comparison.having("suspected") if run.comparison else []
    return OpenQuestions(
        incomparable=run.comparison.incomparable if run.comparison else None,
        need_a_live_run=waiting,
        uncompared_failures=run.failed_scenarios if run.compared else [],
        unconfirmed=[task for task in suspected if task.now.total and task.task_id not in waiting],
    )


def is_partial(run: Run) -> bool:
    return run.verdict == "pass" and any(vars(open_questions(run)).values())
