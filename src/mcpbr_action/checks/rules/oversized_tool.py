from mcpbr_action.checks.definitions import LARGEST_READ_TOKENS, parsed
from mcpbr_action.checks.rule import Hit, Hits, NotMeasured, Observations, rule


@rule(
    "cost",
    "error",
    why="One definition takes a quarter or more of a common context window.",
    fix="Move reference text and long lists of values into a resource, or a tool that looks them up.",
)
def check(seen: Observations) -> Hits:
    """A definition of more than 50,000 tokens. The other rules do not read it."""
    if not parsed(seen).tools:
        raise NotMeasured("no tool was listed")
    for tool in parsed(seen).tools:
        if tool.tokens > LARGEST_READ_TOKENS:
            message = f"Its definition takes about {tool.tokens:,} tokens, and was not checked further."
            yield Hit(message, tool.name, tool.description)
