from mcpbr_action.checks import schemas
from mcpbr_action.checks.definitions import definitions
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule
from mcpbr_action.util.json_data import estimate_tokens
from mcpbr_action.util.text import plural

LEAST_TOKENS = 300


@rule(
    "cost",
    "warning",
    why="The agent pays for them in every request, and they describe nothing that it can send.",
    fix="Drop the entries of `$defs` that the tool's parameters do not refer to.",
)
def check(seen: Observations) -> Hits:
    """Entries of `$defs` that no parameter leads to, if they take 300 tokens or more in all."""
    unused = {
        tool.name: found for tool in definitions(seen) if (found := schemas.unused_definitions(tool.schema))
    }
    if (tokens := sum(map(estimate_tokens, unused.values()))) >= LEAST_TOKENS:
        yield Hit(
            f"`$defs` that nothing refers to take about {tokens:,} tokens in {plural(len(unused), 'tool')}.",
            evidence="\n".join(f"{name}: {', '.join(found)}" for name, found in list(unused.items())[:5]),
        )
