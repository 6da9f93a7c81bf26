from mcpbr_action.checks.definitions import definitions
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule
from mcpbr_action.util.json_data import estimate_tokens

LONGEST = 2048


@rule(
    "cost",
    "warning",
    why="Claude Code cuts a description at 2 KB, and other clients pay for all of it in every request.",
    fix="Put what decides the choice of tool first, and describe parameters in the schema.",
)
def check(seen: Observations) -> Hits:
    """A description of more than 2,048 characters, or server `instructions` of more than twice that."""
    for tool in definitions(seen):
        if len(tool.description) > LONGEST:
            message = (
                f"Its description has {len(tool.description):,} characters; some clients cut it at "
                f"{LONGEST:,}."
            )
            yield Hit(message, tool.name, f"Lost from here: {tool.description[LONGEST:]}")
    if len(seen.instructions) > 2 * LONGEST:
        message = (
            f"The server's `instructions` take about {estimate_tokens(seen.instructions):,} tokens "
            f"in every request."
        )
        yield Hit(
            message, evidence=seen.instructions, fix="Keep the essentials, and move the rest into a resource."
        )
