from typing import Any

from mcpbr_action.checks.content_blocks import block_flaw
from mcpbr_action.checks.exchanges import live, quote
from mcpbr_action.checks.rule import Hit, Hits, NotMeasured, Observations, rule
from mcpbr_action.util.json_data import text_at
from mcpbr_action.util.text import one_line


@rule(
    "features",
    "warning",
    live=True,
    why="Users pick prompts from a menu, and get an error.",
    fix="Return `messages`, each with the role `user` or `assistant` and one content block.",
)
def check(seen: Observations) -> Hits:
    """A listed prompt that cannot be fetched, or whose messages are malformed."""
    if not seen.prompts:
        raise NotMeasured("the server lists no prompts")
    for got in (each for each in live(seen).others if each.method == "prompts/get"):
        messages, name = got.result.get("messages"), one_line(got.params["name"], 100)
        if got.refused and not got.params["arguments"]:
            yield Hit(f"The prompt `{name}` is listed but cannot be fetched.", None, quote(got), name)
        elif (
            got.result
            and not got.refused
            and not (isinstance(messages, list) and all(map(_is_message, messages)))
        ):
            yield Hit(f"The messages of the prompt `{name}` are malformed.", None, quote(got), name)


def _is_message(message: Any) -> bool:
    return text_at(message, "role") in ("user", "assistant") and not block_flaw(message.get("content"))
