from mcpbr_action.checks import schemas
from mcpbr_action.checks.definitions import definitions
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule
from mcpbr_action.util.json_data import compact_json, estimate_tokens

MOST_VALUES = 100


@rule(
    "cost",
    "warning",
    why="Every value is paid for in every request, although a call uses one.",
    fix="Take a string, name its format, and list the nearest valid values in the error.",
)
def check(seen: Observations) -> Hits:
    """An `enum` of more than 100 values."""
    for tool in definitions(seen):
        for path, node in tool.nodes:
            if isinstance(values := node.get("enum"), list) and len(values) > MOST_VALUES:
                size = f"{len(values):,} values, about {estimate_tokens(values):,} tokens"
                yield Hit(
                    f"The `enum` of {schemas.place(path)} has {size}.",
                    tool.name,
                    compact_json(values[:10]),
                    path,
                )
