from mcpbr_action.checks.clients.hits import client_hits
from mcpbr_action.checks.clients.objections import objections
from mcpbr_action.checks.clients.profile import Trait
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule
from mcpbr_action.util.json_data import estimate_tokens


@rule(
    "cost",
    "warning",
    why="Claude Code cuts a long description, and other clients pay for all of it in every request.",
    fix="Put what decides the choice of tool first, and describe parameters in the schema.",
)
def check(seen: Observations) -> Hits:
    """A description, or server `instructions`, of which [a client](#clients) cuts the end off."""
    yield from client_hits("long-description", seen)
    if minded := objections(Trait.LONG_INSTRUCTIONS, size=len(seen.instructions)):
        yield Hit(
            f"The server's `instructions` take about {estimate_tokens(seen.instructions):,} tokens "
            "in every request.",
            evidence=seen.instructions,
            fix="Keep the essentials, and move the rest into a resource.",
            objections=minded,
            general=True,
        )
