from itertools import pairwise

from mcpbr_action.checks.exchanges import definition, file_changes, listed
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule
from mcpbr_action.checks.tool_effects import declared


@rule(
    "safety",
    "error",
    live=True,
    why="Clients retry idempotent calls, so the effect happens twice.",
    fix="Remove `idempotentHint`, or make a repeated call change nothing.",
)
def check(seen: Observations) -> Hits:
    """A tool that is declared idempotent, and changes files further each time that the same call is made.
    Dates and times in them are ignored.
    """
    for tool, changes in file_changes(seen, "idempotentHint").items():
        if len(changes) < 2 or declared(definition(seen, tool), "readOnlyHint"):
            continue
        states = [{(change.path, change.content) for change in call} for call in changes]
        if all(now - before for before, now in pairwise(states)):
            yield Hit(
                "It is declared idempotent, and each repeat changed files further.", tool, listed(changes[-1])
            )
