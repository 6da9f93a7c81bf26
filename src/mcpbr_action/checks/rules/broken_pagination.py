from mcpbr_action.checks.exchanges import live, quote
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule
from mcpbr_action.record.run import Severity
from mcpbr_action.util.text import one_line

_ENDS = {
    "repeated-cursor": "gives a cursor that it gave before",
    "endless": "does not end",
    "too-large": "gives more than any client can use",
    "failed": "fails",
    "malformed": "does not answer with a list of objects and a text cursor",
}


@rule(
    "contract",
    "error",
    live=True,
    why="A client loops for ever, loses tools or shows them twice.",
    fix="Return each item once, a new `nextCursor` while there are more, and none on the last page.",
)
def check(seen: Observations) -> Hits:
    """A list that fails, never ends, is too large to read, or repeats a cursor or an item."""
    for pages in live(seen).pages:
        method, last = pages.method, pages.last
        optional = method == "resources/templates/list" or (
            method == "tools/list" and seen.capabilities.get("tools") is None
        )
        if last.outcome in ("lost", "silence") or (optional and last.refused and not pages.count):
            continue
        severity: Severity = "error" if method == "tools/list" else "warning"
        if pages.end != "complete":
            yield Hit(f"`{method}` {_ENDS[pages.end]}.", None, quote(last), method, severity)
        elif pages.repeated:
            message = f"`{method}` gives `{one_line(pages.repeated[0], 80)}` on more than one page."
            yield Hit(message, None, quote(last), method, severity)
