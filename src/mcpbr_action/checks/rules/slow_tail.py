from statistics import median_low

from mcpbr_action.checks.exchanges import loads
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule
from mcpbr_action.checks.thresholds import stalls


@rule(
    "performance",
    "warning",
    live=True,
    why="An agent makes dozens of calls in a task, so it meets the slow ones too.",
    fix="Move periodic work, such as refreshing a cache or reconnecting, out of the call.",
)
def check(seen: Observations) -> Hits:
    """Identical warm calls of which two or more take over 0.75 s, and ten times as long as the median."""
    for load in loads(seen):
        if len(slow := stalls(load.latencies)) > 1:
            evidence = (
                f"{len(slow)} of {len(load.latencies)} calls took {min(slow):.1f} s or more. "
                f"The median is {median_low(load.latencies) * 1000:,.0f} ms."
            )
            yield Hit("Now and then it is far slower than usual.", load.tool, evidence)
