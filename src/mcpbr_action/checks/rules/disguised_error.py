from mcpbr_action.checks.exchanges import calls, quote
from mcpbr_action.checks.outcomes import failed, hides_failure, objects_quietly
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule


@rule(
    "contract",
    "error",
    live=True,
    why="The agent takes the message for data, and clients cannot count or retry the failure.",
    fix="Set `isError: true` on the result.",
)
def check(seen: Observations) -> Hits:
    """A failure that is returned as a success. It is an error where a wrong argument gets a report of
    failure, such as `{"success": false}`. With good arguments, or going by words alone, it is a warning."""
    for call in calls(seen):
        # With wrong arguments, the failure cannot be the data that was asked for.
        wrong = call.purpose in ("missing", "mistyped")
        hidden = objects_quietly(call, calls(seen)) if wrong else hides_failure(call.exchange)
        if hidden and call.purpose != "unknown":
            certain = wrong and failed(call.exchange)
            message = "It reports a failure without `isError`."
            yield Hit(message, call.tool, quote(call.exchange), severity=None if certain else "warning")
