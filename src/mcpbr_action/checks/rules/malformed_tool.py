from mcpbr_action.checks.clients.hits import SEARCHES
from mcpbr_action.checks.definitions import parsed
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule
from mcpbr_action.util.json_data import compact_json, text_at


@rule(
    "contract",
    "error",
    why="Clients validate the tool list as a whole, so one malformed entry can cost the agent every tool.",
    fix="Give each tool a `name` and an `inputSchema` object, and each field the type that the "
    "protocol defines.",
)
def check(seen: Observations) -> Hits:
    """A tool with no name or no input schema, or with a field of the wrong JSON type."""
    for raw in seen.tools:
        if not text_at(raw, "name"):
            yield Hit("A tool has no name.", evidence=compact_json(raw))
    yield from SEARCHES["malformed-tool"]("", parsed(seen).tools)
