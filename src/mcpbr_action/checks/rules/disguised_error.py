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
    """A failure that is returned as a success. It is an error where a tool that works answers a wrong
    argument with a report of failure, such as `{"success": false}`. Otherwise it is a warning."""
    # Where good calls fail too, as in an outage, the argument is not shown to be the cause.
    working = {call.tool for call in calls(seen) if call.purpose == "valid" and not failed(call.exchange)}
    for call in calls(seen):
        # With wrong arguments, the failure cannot be the data that was asked for.
        wrong = call.purpose in ("missing", "mistyped")
        hidden = objects_quietly(call, calls(seen)) if wrong else hides_failure(call.exchange)
        if hidden and call.purpose != "unknown":
            certain = wrong and failed(call.exchange) and call.tool in working
            message = "It reports a failure without `isError`."
            yield Hit(message, call.tool, quote(call.exchange), severity=None if certain else "warning")
