from mcpbr_action.checks.exchanges import quote, swept, swept_operations
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule


@rule(
    "contract",
    "warning",
    live=True,
    why="The call succeeds, so the agent goes on with data that is wrong, mangled or incomplete.",
    fix="Repeat the calls in the evidence, and mend the tool or say in its description what it does.",
)
def check(seen: Observations) -> Hits:
    """A tool with local state that plainly does not do what its parameters say: a filter lets other rows
    through, a limit is passed, a page token is missing or leads nowhere, text is read back changed, or a
    dry run changes something. Also any tool that needs an optional argument, throws on one, or drops
    a `false` or a 0 from an update.
    """
    for name, tool in swept_operations(swept(seen)):
        for promise, proof in tool.broken_promises.items():
            yield Hit(f"It fails the check that {promise}.", name, quote(*proof), promise)
