"""Does the server help? The difference between the arms, paired by task."""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean

from mcpbr_action.record.run import Lift, TaskResult
from mcpbr_action.record.trial import ArmResult, Tally

# With no difference at all, `tasks_needed` is what it would take to rule out this much.
_SMALLEST_LIFT_OF_INTEREST = 0.05
_Z = NormalDist().inv_cdf(0.975)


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
    centre, margin = _interval(count, mean, square)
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


def _interval(count: int, mean: float, mean_square: float) -> tuple[float, float]:
    """Bonett and Price's adjustment, one imagined win and one imagined loss, with Student's t.

    Without it, a few tasks that all agree would give an interval of no width.
    """
    adjusted = count + 2
    centre = count * mean / adjusted
    variance = (count * mean_square + 2) / adjusted - centre**2
    return centre, _student_t(adjusted - 1) * math.sqrt(variance / adjusted)


def _student_t(freedom: int) -> float:
    """The 97.5% quantile, by the Cornish-Fisher expansion."""
    return _Z + (_Z**3 + _Z) / (4 * freedom) + (5 * _Z**5 + 16 * _Z**3 + 3 * _Z) / (96 * freedom**2)


def _tasks_needed(count: int, mean: float, mean_square: float) -> int:
    """How many tasks like these would put zero outside the interval."""
    while True:
        count += max(1, count // 20)
        centre, margin = _interval(count, mean, mean_square)
        if margin < (abs(centre) if abs(mean) > 1e-9 else _SMALLEST_LIFT_OF_INTEREST):
            return count
