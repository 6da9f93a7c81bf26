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
        uses = load.resource_use
        steady = all(now.handles > before.handles for before, now in pairwise(uses))
        if len(uses) > 3 and steady and uses[-1].handles - uses[0].handles > LARGEST_POOL:
            steps = ", ".join(f"{each.handles} after {each.calls}" for each in uses)
            yield Hit(
                "Each call leaves a file, a connection, a thread or a process open.",
                load.tool,
                f"{steps} calls.",
            )
