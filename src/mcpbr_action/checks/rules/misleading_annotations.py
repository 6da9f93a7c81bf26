from mcpbr_action.checks.definitions import definitions
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule
from mcpbr_action.checks.tool_effects import DESTROYS, changing_verb, plainly_deletes
from mcpbr_action.util.json_data import mapping_at


@rule(
    "safety",
    "warning",
    owasp="MCP02:2025",
    why="Clients go by the annotations when they decide whether to ask the user first.",
    fix="Set each tool's annotations by what it does, and not from one default.",
)
def check(seen: Observations) -> Hits:
    """Annotations that the tool's own name or description contradicts, such as a read-only `purge_orders`."""
    for tool in definitions(seen):
        if not (hints := mapping_at(tool.raw, "annotations")):
            continue
        verb = changing_verb(tool.tool)
        if hints.get("readOnlyHint") is True and verb:
            yield Hit(
                f"It is declared read-only, but its name says `{verb}`.", tool.name, "readOnlyHint: true"
            )
        elif hints.get("destructiveHint") is False and verb in DESTROYS:
            message = f"It is declared not to be destructive, but its name says `{verb}`."
            yield Hit(message, tool.name, "destructiveHint: false")
        elif (hints.get("readOnlyHint") is True or hints.get("destructiveHint") is False) and (
            said := plainly_deletes(tool.tool)
        ):
            yield Hit("It is declared harmless, but its description says that it deletes.", tool.name, said)
        elif hints.get("readOnlyHint") is True and hints.get("destructiveHint") is True:
            # Some libraries fill in this default, and clients ignore it on a read-only tool.
            evidence = "readOnlyHint: true, destructiveHint: true"
            yield Hit("It is declared both read-only and destructive.", tool.name, evidence, severity="note")
