from mcpbr_action.checks.rule import Hit, Hits, Observations, rule


@rule(
    "contract",
    "error",
    why="An agent can do nothing with a server that offers nothing.",
    fix="Register the tools before the server starts to answer, and declare the `tools` capability.",
)
def check(seen: Observations) -> Hits:
    """A server that lists no tool, resource or prompt."""
    if seen.offers_nothing:
        yield Hit("The server offers no tool, resource or prompt.")
