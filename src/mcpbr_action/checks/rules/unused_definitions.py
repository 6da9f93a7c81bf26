from typing import Any

from mcpbr_action.checks import schemas
from mcpbr_action.checks.definitions import Definition, definitions
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule
from mcpbr_action.util.json_data import Json, estimate_tokens, mapping_at, text_at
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
    unused = {tool.name: found for tool in definitions(seen) if (found := _unused(tool))}
    if (tokens := sum(map(estimate_tokens, unused.values()))) >= LEAST_TOKENS:
        yield Hit(
            f"`$defs` that nothing refers to take about {tokens:,} tokens in {plural(len(unused), 'tool')}.",
            evidence="\n".join(f"{name}: {', '.join(found)}" for name, found in list(unused.items())[:5]),
        )


def _unused(tool: Definition) -> Json:
    left = {name: node for key in schemas.DEFINITIONS for name, node in mapping_at(tool.schema, key).items()}
    if not left or any(node.keys() & {"$id", "$anchor", "$dynamicAnchor"} for _, node in tool.nodes[1:]):
        return {}
    reached: list[Any] = [
        {key: value for key, value in tool.schema.items() if key not in schemas.DEFINITIONS}
    ]
    for part in reached:
        for _, node in schemas.walk(part):
            steps = text_at(node, "$ref").split("/")
            if len(steps) > 2 and steps[2] in left:
                reached.append(left.pop(steps[2]))
    return left
