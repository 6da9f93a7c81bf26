import json

from mcpbr_action.checks.exchanges import live
from mcpbr_action.checks.rule import Hit, Hits, NotMeasured, Observations, rule
from mcpbr_action.util.json_data import mapping_at, text_at
from mcpbr_action.util.text import one_line, plural


@rule(
    "contract",
    "error",
    live=True,
    owasp="MCP03:2025",
    why=(
        "The user approved other tools than the agent gets, and each change empties the model's prompt cache."
    ),
    fix="Keep definitions and their order fixed, or send `notifications/tools/list_changed`.",
)
def check(seen: Observations) -> Hits:
    """Tool definitions that change within one connection, with no notice."""
    if not live(seen).listings:
        raise NotMeasured("the tools were listed only once")
    first, again = live(seen).listings
    # The stateless protocol sends notices only to subscribers.
    may_change = live(seen).era == "discover" and mapping_at(seen.capabilities, "tools").get("listChanged")
    if again == first or live(seen).announced_change or may_change:
        return
    before, now = ({text_at(tool, "name"): tool for tool in tools} for tools in (first, again))
    if changed := sorted(name for name in before | now if before.get(name) != now.get(name)):
        shown = "\n".join(one_line(json.dumps(tools.get(changed[0])), 800) for tools in (before, now))
        yield Hit(f"{plural(len(changed), 'tool')} changed between two listings.", evidence=shown)
    else:
        yield Hit("The order of the tools changed between two listings.", subject="order", severity="warning")
