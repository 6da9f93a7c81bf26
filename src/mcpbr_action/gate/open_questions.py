"""What a run could not answer, or answered with bad news that is not the change's doing.

With any of it, a pass is partial in every output.
"""

from dataclasses import dataclass

from mcpbr_action.gate.limits import tokens_are_still_too_many, unapplied_limits
from mcpbr_action.gate.package import package_left_open
from mcpbr_action.record.run import Change, Decline, Finding, Run, TaskChange, TaskResult

FAILING_ANYWAY: tuple[Change, ...] = ("outage", "still broken", "drifted", "fails on the base")


@dataclass(frozen=True)
class OpenQuestions:
    incomparable: str | None
    """Why nothing could be compared."""
    missed_reference: bool
    unswept: bool
    """The earlier server was swept, and this one could not be."""
    unswept_tools: list[str]
    package: str
    """A sentence on why it is not known to work."""
    need_a_live_run: list[str]
    need_recording: list[str]
    refused: list[str]
    """Tasks with no score with the server, because the model refused them."""
    uncompared_failures: list[TaskResult]
    """Tasks that fail, and that neither the reference nor the base can speak for."""
    unconfirmed: list[TaskChange]
    schemas_compared_in_part: list[str]
    failing_anyway: list[TaskChange]
    """Tasks that fail with or without the change."""
    errors_of_the_base: list[Finding]
    broken_tools: list[str]
    """Those that an earlier change broke."""
    drift: Decline | None
    too_many_tokens: bool
    unapplied_limits: list[str]

    def leave_partial(self, run: Run) -> bool:
        return run.verdict == "pass" and any(vars(self).values())


def open_questions(run: Run) -> OpenQuestions:
    waiting, comparison = run.needs_live_run, run.comparison
    reported = {
        found.tool for found in run.findings if found.severity == "error" and (found.new or found.on_base)
    }
    changes = run.checks.changes if run.checks else []
    return OpenQuestions(
        incomparable=comparison.incomparable if comparison else _why_no_comparison(run),
        missed_reference=run.metadata.missed_reference,
        unswept=bool(run.checks and run.checks.swept_before and not run.checks.sweep),
        unswept_tools=run.checks.swept_only_before if run.checks else [],
        package=package_left_open(run),
        need_a_live_run=waiting,
        need_recording=run.needs_recording,
        refused=[task.instance_id for task in run.tasks if task.served.refused],
        uncompared_failures=_uncompared_failures(run),
        unconfirmed=[
            task for task in run.having("suspected") if task.now.total and task.task_id not in waiting
        ],
        schemas_compared_in_part=[each.tool for each in changes if each.compared_in_part],
        failing_anyway=run.having(*FAILING_ANYWAY),
        errors_of_the_base=[found for found in run.findings if found.on_base],
        broken_tools=[tool for tool in run.history.broken_tools if tool not in reported],
        drift=comparison.decline if comparison and comparison.decline and comparison.decline.drift else None,
        too_many_tokens=tokens_are_still_too_many(run),
        unapplied_limits=unapplied_limits(run),
    )


def is_partial(run: Run) -> bool:
    return open_questions(run).leave_partial(run)


def _why_no_comparison(run: Run) -> str | None:
    """A run by hand that was given nothing to compare with has left nothing undone."""
    if run.stopped_by or not (run.base or run.metadata.pull_request):
        return None
    if any(run.trials("mcp")) or (run.checks and not run.checks.compared):
        return "there is no reference, and the base could not be asked"
    return "no task ran with the server, and the checks are off" if not run.checks else None


def _uncompared_failures(run: Run) -> list[TaskResult]:
    """A benchmark's new task is not expected to pass."""
    if not run.compared:
        return []
    apart = {task.task_id for task in run.compared.having("not comparable", "unmeasured")}
    apart |= {task.instance_id for task in run.failed_scenarios}
    return [task for task in run.tasks if task.instance_id in apart and task.served.outcome == "failed"]
