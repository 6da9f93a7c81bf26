import re

from mcpbr_action.checks.exchanges import RATE_LIMIT, loads, quote
from mcpbr_action.checks.outcomes import seems_failed
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule
from mcpbr_action.checks.thresholds import NARROW, WIDE

_STATED_LIMIT = re.compile(
    r"at most|limit|maximum|capacity|busy|at (once|a time)|try again|retry", re.IGNORECASE
)


@rule(
    "performance",
    "warning",
    live=True,
    why="Agents send calls in parallel.",
    fix="Give each call its own state, or make it wait for what is shared.",
)
def check(seen: Observations) -> Hits:
    """A call that works alone and fails among 4 or 16. A stated limit, or a failure among 64, is a note."""
    for load in loads(seen):
        for burst in load.bursts:
            if burst.failure and seems_failed(burst.failure):
                reply = burst.failure.reply
                stated = RATE_LIMIT.search(reply) or (burst.width > NARROW and _STATED_LIMIT.search(reply))
                fair = stated or burst.width > WIDE
                message = f"It fails when {burst.width} calls are sent together."
                yield Hit(message, load.tool, quote(burst.failure), severity="note" if fair else None)
