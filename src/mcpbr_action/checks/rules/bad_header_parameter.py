from mcpbr_action.checks.exchanges import live, quote
from mcpbr_action.checks.rule import Hit, Hits, NotMeasured, Observations, rule
from mcpbr_action.record.run import Severity
from mcpbr_action.util.json_data import as_object
from mcpbr_action.util.text import one_line

_HEADER_MISMATCH = -32020


@rule(
    "contract",
    "error",
    live=True,
    why="Clients of 2026-07-28 drop a tool with a wrong mark, and cannot call one that refuses the header.",
    fix=(
        "Put `x-mcp-header` only on string, integer and boolean properties, each with a header name of its "
        "own, and let `Mcp-Param-*` headers through to the server."
    ),
)
def check(seen: Observations) -> Hits:
    """Over HTTP, an `x-mcp-header` that is not valid, or a call that is refused although its headers match
    its arguments. It is a warning while the server does not speak 2026-07-28.
    """
    if (faults := live(seen).header_faults) is None:
        raise NotMeasured("no tool has an argument that goes into an HTTP header")
    severity: Severity | None = None if live(seen).speaks_stateless else "warning"
    for tool, fault in faults.items():
        yield Hit("Its `x-mcp-header` is not valid.", tool, one_line(fault, 600), "mark", severity)
    for tool, call in live(seen).mirrored_calls.items():
        if call.outcome == "error" and as_object(call.body).get("code") == _HEADER_MISMATCH:
            yield Hit("It refuses a call whose headers match its arguments.", tool, quote(call), "call")
