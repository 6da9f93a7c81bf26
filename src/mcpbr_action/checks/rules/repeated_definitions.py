from collections import Counter

from mcpbr_action.checks import schemas
from mcpbr_action.checks.definitions import definitions
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule
from mcpbr_action.util.json_data import compact_json, estimate_tokens, mapping_at

LEAST_TOKENS = 1000
LEAST_SHARE = 0.25
_SMALLEST_BLOCK = 250


@rule(
    "cost",
    "warning",
    why="Tools cannot share a schema, so the agent pays for each copy in every request.",
    fix="Give each tool only the definitions that it refers to, and make shared parameters smaller.",
)
def check(seen: Observations) -> Hits:
    """`$defs` or large parameters whose copies in other tools take a quarter of all tokens, and 1,000 or
    more."""
    tools = definitions(seen)
    copies: Counter[tuple[str, str]] = Counter()
    for tool in tools:
        for key in schemas.DEFINITIONS:
            entries = mapping_at(tool.schema, key).items()
            copies.update((f"`{key}`", compact_json({name: node})) for name, node in entries)
        blocks = ((f"the parameter `{name}`", compact_json(node)) for name, node in tool.parameters.items())
        copies.update(block for block in blocks if len(block[1]) >= _SMALLEST_BLOCK)
    wasted: Counter[str] = Counter()
    for (part, text), count in copies.items():
        if count > 1:
            wasted[part] += (count - 1) * estimate_tokens(text)
    total = sum(tool.tokens for tool in tools)
    if wasted.total() >= max(LEAST_TOKENS, LEAST_SHARE * total):
        part = wasted.most_common(1)[0][0]
        count, text = max((count, text) for (each, text), count in copies.items() if each == part)
        yield Hit(
            f"Repeats, chiefly of {part} in {count:,} tools, take about {wasted.total():,} of the "
            f"{total:,} tokens ({wasted.total() / total:.0%}).",
            evidence=text,
        )
