from mcpbr_action.checks.exchanges import definition, quote, unrefused
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule
from mcpbr_action.checks.schemas import mismatch
from mcpbr_action.util.json_data import mapping_at


@rule(
    "contract",
    "error",
    live=True,
    why="Clients check the result against the schema, and fail the call.",
    fix="Return `structuredContent` that fits `outputSchema`, or correct the schema.",
)
def check(seen: Observations) -> Hits:
    """A result that lacks the structured content that `outputSchema` promises, or breaks that schema."""
    for tool, made in unrefused(seen, edges=True).items():
        schema = mapping_at(definition(seen, tool), "outputSchema")
        for call in (call for call in made if schema and call.exchange.result):
            exchange = call.exchange
            if "structuredContent" not in exchange.result:
                yield Hit(
                    "It declares `outputSchema` but returns no `structuredContent`.", tool, quote(exchange)
                )
            elif not call.made_up and (flaw := mismatch(exchange.result["structuredContent"], schema)):
                yield Hit(f"Its result breaks `outputSchema`: {flaw}.", tool, quote(exchange))
