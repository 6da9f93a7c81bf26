from mcpbr_action.checks.exchanges import quote_swept, senders
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule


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
    for name, tool in senders(seen):
        if "204" in tool.behaviour.throws and (call := tool.upsets["204"]).lines:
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
        if "empty" in tool.behaviour.throws:
            evidence = quote_swept(tool.upsets["empty"], "an empty list")
            yield Hit("It throws when the API finds nothing.", name, evidence, "empty")
