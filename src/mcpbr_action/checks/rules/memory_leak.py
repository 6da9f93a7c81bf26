from itertools import pairwise

from mcpbr_action.checks.exchanges import watched_loads
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule
from mcpbr_action.checks.thresholds import LEAK_BYTES_A_CALL

# A garbage-collected heap grows by tens of megabytes as it warms up.
_BYTES = 100 * 2**20


@rule(
    "performance",
    "warning",
    live=True,
    why="A server runs for a whole working day.",
    fix="Drop or bound what each call keeps.",
)
def check(seen: Observations) -> Hits:
    """Memory that grows with every batch of identical read-only calls, by more than 100 MB in all."""
    for load in watched_loads(seen):
        uses = load.resource_use
        grown = uses[-1].memory - uses[0].memory
        steady = all(
            now.memory - before.memory >= LEAK_BYTES_A_CALL * (now.calls - before.calls)
            for before, now in pairwise(uses)
        )
        if len(uses) > 3 and steady and grown > _BYTES:
            steps = ", ".join(f"{each.memory / 2**20:.0f} MB after {each.calls}" for each in uses)
            yield Hit("The server's memory grows with every call.", load.tool, f"{steps} calls.")
