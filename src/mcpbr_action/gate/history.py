"""The memory that a run passes on: what is still broken, and how the figures have moved."""

from mcpbr_action.gate.findings import stopped_working
from mcpbr_action.gate.open_questions import FAILING_ANYWAY
from mcpbr_action.record.base import Origin
from mcpbr_action.record.history import Break, History, Point
from mcpbr_action.record.run import Change, Run

POINTS_KEPT = 50


def remember(run: Run, reference: Run | None) -> History:
    """The reference's history, continued with `run`, which has been compared with it."""
    earlier = reference.history if reference else History()
    growth = (run.comparison.token_growth if run.comparison else None) or 0.0
    grown = max((1 + earlier.token_growth) * (1 + growth) - 1, 0.0)
    return History(
        points=[*earlier.points, *_point(run, growth)][-POINTS_KEPT:],
        broken_tasks=_broken_tasks(run, earlier),
        unlucky=_unlucky(run),
        broken_tools=_broken_tools(run, earlier),
        token_growth=0.0 if run.metadata.accepted else grown,
        earlier_token_growth=earlier.token_growth,
    )


def _point(run: Run, growth: float) -> list[Point]:
    if not ((served := run.summary.mcp) and served.total):
        return []
    changes = {task.task_id: task for task in run.comparison.tasks} if run.comparison else {}
    moves = [
        task.served.planned.rate - change.before.rate
        for task in run.tasks
        if (change := changes.get(task.instance_id)) and change.before.total and task.served.counted
    ]
    point = Point(
        origin=run.metadata.origin,
        pass_rate=served.repeats.pass_rate if served.repeats else served.rate,
        tokens_per_task=served.tokens_per_task,
        points=100 * sum(moves) / max(len(moves), 1),
        token_growth=growth,
    )
    return [point]


def _broken_tasks(run: Run, earlier: History) -> dict[str, Break]:
    if run.comparison is None:
        return earlier.broken_tasks
    broken, failing = {}, {task.instance_id for task in run.failed_scenarios if not task.served.tally.passed}
    # With no base, a change of the experiment keeps a break from being confirmed, but not from being known.
    uncompared = [task for task in run.comparison.having("not comparable") if task.task_id in failing]
    for task in (*run.comparison.having("regressed", "suspected", *FAILING_ANYWAY), *uncompared):
        # A scenario that never passed did not break.
        before = task.before if task.before.passed else task.control
        if known := earlier.broken_tasks.get(task.task_id):
            broken[task.task_id] = known
        elif before.passed and not (run.metadata.accepted and task.change != "outage"):
            broken[task.task_id] = Break(since=_where_it_broke(run, task.change), before=before)
    return broken


def _unlucky(run: Run) -> list[str]:
    """Replay would keep their bad draw for weeks, and a break in that time would look like no change."""
    flaky = {task.task_id for task in run.having("flaky")}
    failing = (
        task
        for task in run.tasks
        if task.must_pass and task.served.counted and not task.served.planned.passed
    )
    return [task.instance_id for task in failing if task.instance_id in flaky or task.served.tally.passed]


def _where_it_broke(run: Run, change: Change) -> Origin:
    return (run.base if change == "fails on the base" and run.base else run).metadata.origin


def _broken_tools(run: Run, earlier: History) -> dict[str, Break]:
    if run.checks is None or run.metadata.accepted:
        return {}
    new = {found.tool or "": Break(since=run.metadata.origin) for found in stopped_working(run.findings)}
    return new | {tool: known for tool, known in earlier.broken_tools.items() if run.checks.is_broken(tool)}
