from itertools import pairwise

from mcpbr_action.checks.exchanges import watched_loads
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule
from mcpbr_action.checks.thresholds import LARGEST_POOL


@rule(
    "performance",
    "warning",
    live=True,
    why="The server reaches its limit, and then every call fails.",
    fix="Close what each call opens, or use a pool.",
)
def check(seen: Observations) -> Hits:
    """Open files, connections, threads or processes that grow with every batch of identical calls."""
    for load in watched_loads(seen):
        usage = load.usage
        steady = all(now.handles > before.handles for before, now in pairwise(usage))
        if len(usage) > 3 and steady and usage[-1].handles - usage[0].handles > LARGEST_POOL:
            steps = ", ".join(f"{each.handles} after {each.calls}" for each in usage)
            yield Hit(
                "Each call leaves a file, a connection, a thread or a process open.",
                load.tool,
                f"{steps} calls.",
            )
