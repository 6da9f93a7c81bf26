import re

from mcpbr_action.checks.content_blocks import block_flaw
from mcpbr_action.checks.exchanges import calls, quote
from mcpbr_action.checks.outcomes import said
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule
from mcpbr_action.util.json_data import Json

_UNSERIALISED = re.compile(r"(?:\[object \w+\],?)+|<[\w.<> ]{1,200} at 0x[0-9a-fA-F]+>")


@rule(
    "contract",
    "error",
    live=True,
    why="Clients validate results, and turn such a one into an error.",
    fix='Return `content` as a list of blocks, such as `{"type": "text", "text": "…"}`.',
)
def check(seen: Observations) -> Hits:
    """A tool result that is not in the shape that MCP gives it. An object that was printed in place of its
    contents is a warning."""
    for call in calls(seen):
        result = call.exchange.body
        if call.exchange.outcome == "result" and isinstance(result, dict) and (flaw := _flaw(result)):
            yield Hit(f"Its result is malformed: {flaw}.", call.tool, quote(call.exchange))
        elif call.exchange.succeeded and _UNSERIALISED.fullmatch(said(call.exchange)):
            message, fix = (
                "It returns an object's label in place of its contents.",
                "Await the value, and return it as JSON.",
            )
            yield Hit(message, call.tool, quote(call.exchange), severity="warning", fix=fix)


def _flaw(result: Json) -> str | None:
    if result.get("resultType") == "input_required":
        return None
    if not isinstance(result.get("isError", False), bool | None):
        return "`isError` is not true or false"
    blocks = result.get("content", [] if "structuredContent" in result else None)
    if not isinstance(blocks, list):
        return "`content` is not a list"
    return next(filter(None, map(block_flaw, blocks)), None)
