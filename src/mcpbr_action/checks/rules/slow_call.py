from mcpbr_action.checks.exchanges import quote, successes
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule

_SECONDS = 2


@rule(
    "performance",
    "warning",
    live=True,
    why="An agent makes dozens of calls in a task, one after another.",
    fix="Cache or index what the tool looks up, or send progress notifications.",
)
def check(seen: Observations) -> Hits:
    """A tool that takes more than 2 s twice, and reports no progress. Time lost to other work is left out."""
    for tool, made in successes(seen).items():
        best = min((call.exchange for call in made), key=lambda exchange: exchange.seconds)
        if min(best.seconds, made[-1].quiet_seconds) > _SECONDS and not best.progressed:
            yield Hit("It is slow to answer.", tool, f"{best.seconds:.1f} s at best.\n{quote(best)}")
