from mcpbr_action.checks.definitions import definitions
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule
from mcpbr_action.util.text import plural

MOST_TOKENS = 10_000


@rule(
    "cost",
    "warning",
    why="The definitions are sent with every request of every task, whether or not a tool is used.",
    fix="Trim the largest definitions, merge tools that overlap, or let users turn groups of tools off.",
)
def check(seen: Observations) -> Hits:
    """Tool definitions of more than 10,000 tokens in all."""
    tools = definitions(seen)
    if (total := sum(tool.tokens for tool in tools)) > MOST_TOKENS:
        largest = sorted(tools, key=lambda tool: -tool.tokens)[:5]
        yield Hit(
            f"The definitions of {plural(len(tools), 'tool')} take about {total:,} tokens in every request.",
            evidence="Largest: " + ", ".join(f"{tool.name} ({tool.tokens:,})" for tool in largest),
        )
