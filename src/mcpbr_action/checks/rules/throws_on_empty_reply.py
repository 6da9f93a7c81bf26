import re

from mcpbr_action.checks.error_wording import RAW_EXCEPTION
from mcpbr_action.checks.exchanges import quote_swept, senders
from mcpbr_action.checks.outcomes import said, seems_failed
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule

_NO_JSON = re.compile(
    r"Unexpected end of JSON|Expecting value|JSONDecodeError|invalid json|\bEOF\b", re.IGNORECASE
)
_NO_ITEM = re.compile(
    rf"{RAW_EXCEPTION.pattern}|division by zero|empty (?:sequence|array)|iterable argument is empty"
)


@rule(
    "contract",
    "warning",
    live=True,
    why="The agent is told of a failure where the work was done, or where there was just nothing to find.",
    fix="Do not parse a body that is empty, and check a list before taking its first item.",
)
def check(seen: Observations) -> Hits:
    """An exception when the API finds nothing, or answers a `DELETE` with 204 and no body. For `PUT` and
    `PATCH`, which fewer APIs answer so, or a tool that needs fields of the reply, it is a note."""
    for name, tool in senders(seen).items():
        call = tool.upsets.get("204")
        if call and call.lines and seems_failed(call.exchange) and _NO_JSON.search(said(call.exchange)):
            method = call.lines[-1].partition(" ")[0]
            if method in ("DELETE", "PUT", "PATCH"):
                message = f"It throws when the API answers its `{method}` with 204."
                yield Hit(
                    message,
                    name,
                    quote_swept(call, "204"),
                    "204",
                    None if method == "DELETE" and not tool.demanding else "note",
                )
        call = tool.upsets.get("empty")
        if call and seems_failed(call.exchange) and _NO_ITEM.search(said(call.exchange)):
            yield Hit(
                "It throws when the API finds nothing.", name, quote_swept(call, "an empty list"), "empty"
            )
