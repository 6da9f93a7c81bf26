from collections.abc import Iterator

from mcpbr_action.checks.evidence import RATE_LIMIT, loads, quote
from mcpbr_action.checks.failures import failed
from mcpbr_action.checks.rule import Hit, rule
from mcpbr_action.checks.thresholds import NARROW
from mcpbr_action.core.observations import Observations


@rule(
    "performance",
    "warning",
    live=True,
    why="Agents send calls in parallel.",
    fix="Give each call its own state, or make it wait for what is shared.",
)
def check(seen: Observations) -> Iterator[Hit]:
    """A call that works alone and fails beside a few others. A stated rate limit is only noted."""
    for load in loads(seen):
        for burst in load.bursts:
            if burst.failure and failed(burst.failure):
                fair = burst.width > NARROW or RATE_LIMIT.search(burst.failure.reply)
                message = f"It fails when {burst.width} calls are sent together."
                yield Hit(message, load.tool, quote(burst.failure), severity="note" if fair else None)
