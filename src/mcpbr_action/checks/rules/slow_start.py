from mcpbr_action.checks.exchanges import live, successes
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule
from mcpbr_action.checks.thresholds import SLOW_START_SECONDS


@rule(
    "performance",
    "warning",
    live=True,
    why="Every session waits for it, and some clients give up after 10 s.",
    fix="Answer the handshake first, and load what is heavy on first use.",
)
def check(seen: Observations) -> Hits:
    """A server that takes more than 4 s to its handshake, twice. Time lost to a busy machine is left out."""
    probe = live(seen)
    if probe.quiet_startup_seconds > SLOW_START_SECONDS:
        yield Hit(
            "The server is slow to start.", evidence=f"{probe.startup_seconds:.1f} s at best, in two starts."
        )
    else:
        successes(seen)  # A quick start alone earns no grade.
