import json
from contextlib import suppress

from mcpbr_action.checks.clients.objections import objections
from mcpbr_action.checks.clients.profile import Trait
from mcpbr_action.checks.exchanges import definition, quote, successes
from mcpbr_action.checks.outcomes import said
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule
from mcpbr_action.checks.tool_effects import seems_to_read


@rule(
    "contract",
    "error",
    live=True,
    why="Some clients show the model `structuredContent` in place of the text, so it sees nothing.",
    fix="Put the result in `structuredContent` too, or leave that field out.",
)
def check(seen: Observations) -> Hits:
    """`structuredContent` that is `{}` beside a text that says more. It is a warning where the tool does not
    seem to read, or where the API's reply was made up."""
    for tool, made in successes(seen).items():
        for call in made:
            text = said(call.exchange).strip()
            if call.exchange.result.get("structuredContent") == {} and _holds_something(text):
                # "Nothing found" beside `{}` loses nothing.
                found = not text.lower().startswith(("no ", "nothing", "0 "))
                certain = found and seems_to_read(definition(seen, tool)) and not call.made_up
                message = "Its `structuredContent` is empty, and its text is not."
                yield Hit(
                    message,
                    tool,
                    quote(call.exchange),
                    severity=None if certain else "warning",
                    objections=objections(Trait.EMPTY_STRUCTURE),
                    general=True,
                )


def _holds_something(text: str) -> bool:
    with suppress(ValueError, RecursionError):
        return bool(json.loads(text))
    return bool(text)
