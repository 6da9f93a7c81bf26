from mcpbr_action.checks.clients.objections import objections
from mcpbr_action.checks.clients.profile import Trait
from mcpbr_action.checks.exchanges import quote, successes
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule


@rule(
    "contract",
    "warning",
    live=True,
    why="Some clients show the model only `content`, so it sees nothing.",
    fix="Also put the result in `content`, as JSON in a text block.",
)
def check(seen: Observations) -> Hits:
    """A result with `structuredContent` and an empty `content`."""
    for tool, made in successes(seen).items():
        for exchange in (call.exchange for call in made):
            if exchange.result.get("structuredContent") and not exchange.result.get("content"):
                message = "Its result is only in `structuredContent`."
                yield Hit(message, tool, quote(exchange), objections=objections(Trait.STRUCTURE_ALONE))
