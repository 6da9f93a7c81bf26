"""A run's sums, and the lift: the difference between the arms, paired by task."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from math import comb
from statistics import NormalDist, fmean

from mcpbr_action.record.run import Lift, Repeats, Summary, TaskResult, ToolTotals, Totals
from mcpbr_action.record.server_info import ServerInfo
from mcpbr_action.record.trial import Arm, ArmResult, Tally, ToolUse, Trial, total_cost

# With no difference at all, `tasks_needed` is what it would take to rule out this much.
_SMALLEST_LIFT_OF_INTEREST = 0.05
TAIL = 0.025
"""What a 95% interval leaves out at each end."""


def summarise(tasks: Sequence[TaskResult], server: ServerInfo | None, spent: float | None) -> Summary:
    served, bare = totals(tasks, "mcp"), totals(tasks, "baseline")
    trials = _of_agents(tasks)
    return Summary(
        mcp=served,
        baseline=bare,
        improvement=f"{served.rate / bare.rate - 1:+.1%}"
        if served and served.total and bare and bare.rate
        else "N/A",
        lift=lift(tasks),
        tools=tool_totals(tasks, server),
        server_use=Tally(passed=sum(bool(trial.server_tools) for trial in trials), total=len(trials)),
        spent=spent,
    )


def _of_agents(tasks: Sequence[TaskResult]) -> list[Trial]:
    return [trial for task in tasks if not task.is_call for trial in task.served.counted]


def totals(tasks: Sequence[TaskResult], arm: Arm) -> Totals | None:
    results = [result for task in tasks if (result := task.arm(arm))]
    if not results:
        return None
    outcomes = Counter(result.outcome for result in results)
    resolved, scored = outcomes["passed"], outcomes["passed"] + outcomes["failed"]
    paid = total_cost(trial for result in results for trial in result.trials)
    refused = sum(trial.refused for result in results for trial in result.trials)
    if not scored:
        return Totals(errors=outcomes["error"], refused=refused, total_cost=paid)
    by_task = [counted for result in results if (counted := result.counted)]
    trials = [trial for counted in by_task for trial in counted]
    # Calls would thin out the agents' figures.
    of_agents = [r for task in tasks if not task.is_call and (r := task.arm(arm)) and r.counted]
    measured = of_agents or [result for result in results if result.counted]
    solved = sum(result.resolved for result in measured)

    def mean(measure: Callable[[Trial], float]) -> float:
        """Each task counts once, however many trials it had."""
        return fmean(fmean(map(measure, result.counted)) for result in measured)

    per_task = None if total_cost(trials) is None else mean(lambda trial: (trial.cost or 0) + trial.saved)
    repeats = _repeats([Tally.of(counted) for counted in by_task])
    return Totals(
        resolved=resolved,
        total=scored,
        rate=resolved / scored,
        errors=outcomes["error"],
        refused=refused,
        total_cost=paid,
        cost_per_task=per_task,
        cost_per_resolved=per_task * len(measured) / solved if per_task is not None and solved else None,
        tokens_per_task=mean(lambda trial: trial.usage.total),
        turns_per_task=mean(lambda trial: trial.turns),
        seconds_per_task=mean(lambda trial: trial.seconds),
        stopped=Counter(trial.stop for trial in trials if trial.stop and trial.stop != "finished"),
        repeats=repeats if repeats.k > 1 else None,
        metrics=_metrics(by_task),
        replayed=sum(all(trial.recorded for trial in result.trials) for result in results),
    )


def _repeats(tallies: Sequence[Tally]) -> Repeats:
    """The unbiased estimators, at the usual number of trials. Tasks with fewer are left out."""
    k = Counter(tally.total for tally in tallies).most_common(1)[0][0]
    enough = [tally for tally in tallies if tally.total >= k]
    return Repeats(
        k=k,
        pass_rate=fmean(tally.rate for tally in tallies),
        pass_at_k=fmean(1 - comb(tally.failed, k) / comb(tally.total, k) for tally in enough),
        pass_all_k=fmean(comb(tally.passed, k) / comb(tally.total, k) for tally in enough),
    )


def _metrics(by_task: Sequence[Sequence[Trial]]) -> dict[str, Repeats]:
    tallies: dict[str, list[Tally]] = defaultdict(list)
    names = dict.fromkeys(name for trials in by_task for trial in trials for name in trial.metrics)
    for trials in by_task:
        # A trial that the server ended was never graded, and meets none of them.
        for name in names if any(trial.metrics or trial.server_fault for trial in trials) else ():
            met = sum(trial.metrics.get(name, False) for trial in trials)
            tallies[name].append(Tally(passed=met, total=len(trials)))
    return {name: _repeats(found) for name, found in tallies.items()}


def tool_totals(tasks: Sequence[TaskResult], server: ServerInfo | None) -> list[ToolTotals]:
    trials = _of_agents(tasks)
    if not trials:
        return []
    uses: dict[str, list[ToolUse]] = {tool.name: [] for tool in server.tools} if server else {}
    for trial in trials:
        for name, use in trial.server_tools.items():
            uses.setdefault(name, []).append(use)
    tools = [
        ToolTotals(
            name=name,
            calls=sum(use.calls for use in found),
            errors=sum(use.errors for use in found),
            share_of_trials=len(found) / len(trials),
            sample_error=next((use.sample_error for use in found if use.errors), ""),
        )
        for name, found in uses.items()
    ]
    return sorted(tools, key=lambda tool: -tool.calls)


def lift(tasks: Sequence[TaskResult]) -> Lift | None:
    pairs = [
        (_on_equal_terms(task.mcp), _on_equal_terms(task.baseline))
        for task in tasks
        if task.mcp and task.baseline
    ]
    # Repeats of a task are not independent, so each task gives one number.
    differences = [served.rate - bare.rate for served, bare in pairs if served.total and bare.total]
    if not differences:
        return None
    count, mean = len(differences), fmean(differences)
    square = fmean(difference**2 for difference in differences)
    centre, margin = paired_interval(count, mean, square)
    low, high = max(min(centre - margin, mean), -1), min(max(centre + margin, mean), 1)
    clear = low > 0 or high < 0
    return Lift(
        points=100 * mean,
        low=100 * low,
        high=100 * high,
        tasks=count,
        reading="cannot tell" if not clear else "helps" if low > 0 else "hurts",
        tasks_needed=None if clear else _tasks_needed(count, mean, square),
    )


def _on_equal_terms(result: ArmResult) -> Tally:
    """Failing to call a tool that it never had is not held against the arm without the server."""
    passes = [t.outcome == "passed" if t.answer_passed is None else t.answer_passed for t in result.counted]
    return Tally(passed=sum(passes), total=len(passes))


def paired_interval(count: int, mean: float, mean_square: float, tail: float = TAIL) -> tuple[float, float]:
    """The centre and the margin for the mean of `count` differences, by Student's t.

    It has Bonett and Price's adjustment, one imagined win and one imagined loss. Without that, a few tasks
    that all agree would give an interval of no width.
    """
    adjusted = count + 2
    centre = count * mean / adjusted
    variance = (count * mean_square + 2) / adjusted - centre**2
    return centre, _student_t(adjusted - 1, tail) * math.sqrt(variance / adjusted)


def _student_t(freedom: int, tail: float) -> float:
    """The quantile that leaves `tail` above it, by the Cornish-Fisher expansion."""
    z = NormalDist().inv_cdf(1 - tail)
    return z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)


def _tasks_needed(count: int, mean: float, mean_square: float) -> int:
    """How many tasks like these would put zero outside the interval."""
    while True:
        count += max(1, count // 20)
        centre, margin = paired_interval(count, mean, mean_square)
        if margin < (abs(centre) if abs(mean) > 1e-9 else _SMALLEST_LIFT_OF_INTEREST):
            return count
