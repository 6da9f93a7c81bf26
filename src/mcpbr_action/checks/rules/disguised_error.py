from mcpbr_action.checks.error_wording import hides_failure, objects_quietly
from mcpbr_action.checks.exchanges import calls, quote
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule


@rule(
    "contract",
    "error",
    live=True,
    why="The agent takes the message for data, and clients cannot count or retry the failure.",
    fix="Set `isError: true` on the result.",
)
def check(seen: Observations) -> Hits:
    """A failure that is returned as a success."""
    for call in calls(seen):
        # With wrong arguments, the failure cannot be the data that was asked for.
        sure = call.purpose in ("missing", "mistyped")
        hidden = objects_quietly(call, calls(seen)) if sure else hides_failure(call.exchange)
        if hidden and call.purpose != "unknown":
            message = "It reports a failure without `isError`."
            yield Hit(message, call.tool, quote(call.exchange), severity=None if sure else "warning")
