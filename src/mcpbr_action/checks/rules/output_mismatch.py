from functools import partial
from typing import Any

from mcpbr_action.checks.exchanges import definition, quote, swept, unrefused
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
    """A result that lacks the structured content that `outputSchema` promises, or breaks that schema.
    What a made-up reply of the stand-in may have caused does not count."""
    for tool, made in unrefused(seen, edges=True).items():
        schema = mapping_at(definition(seen, tool), "outputSchema")
        for call in (call for call in made if schema and call.exchange.result):
            exchange = call.exchange
            if call.made_up and swept(seen).tools[tool].structures:
                continue
            if "structuredContent" not in exchange.result:
                yield Hit(
                    "It declares `outputSchema` but returns no `structuredContent`.", tool, quote(exchange)
                )
                continue
            counts = partial(_is_its_own, swept(seen).tools[tool].replied) if call.made_up else None
            if flaw := mismatch(exchange.result["structuredContent"], schema, counts):
                yield Hit(f"Its result breaks `outputSchema`: {flaw}.", tool, quote(exchange))


def _is_its_own(replied: str, error: Any) -> bool:
    """The stand-in cannot be the cause: the flaw is in something that it did not give, and did not omit."""
    value = error.instance
    if error.validator == "type":
        # A word such as "unknown" may stand for what the reply lacked.
        return isinstance(value, str) and any(map(str.isdigit, value)) and value not in replied
    if error.validator == "additionalProperties" or (error.validator == "required" and not error.path):
        undeclared = value.keys() - mapping_at(error.schema, "properties").keys()
        return bool(undeclared) and not any(key in replied for key in undeclared)
    return False
