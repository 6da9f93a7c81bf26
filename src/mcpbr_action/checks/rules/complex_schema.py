from mcpbr_action.checks.definitions import definitions
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule

MOST_PARAMETERS = 20
MOST_REQUIRED = 10
DEEPEST = 5


@rule(
    "legibility",
    "warning",
    why="Each further parameter and level is another chance of a wrong call.",
    fix="Split the tool by purpose, flatten its arguments, and give defaults.",
)
def check(seen: Observations) -> Hits:
    """More than 20 parameters, more than 10 required ones, or objects nested more than 5 deep."""
    for tool in definitions(seen):
        if len(tool.parameters) > MOST_PARAMETERS or len(tool.required) > MOST_REQUIRED:
            message = f"It has {len(tool.parameters):,} parameters, {len(tool.required):,} of them required."
            yield Hit(message, tool.name, ", ".join(tool.parameters), "parameters")
        depth, path = max((path.count("/properties/"), path) for path, _ in tool.nodes)
        if depth > DEEPEST:
            yield Hit(f"Its arguments are nested {depth} levels deep.", tool.name, path, "depth")
