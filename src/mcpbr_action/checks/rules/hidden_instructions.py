from mcpbr_action.checks.definitions import passages
from mcpbr_action.checks.injection import injections
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule


@rule(
    "security",
    "error",
    owasp="MCP03:2025",
    why="The agent reads every word of a definition and may obey it, while the user rarely sees one.",
    fix="Remove the text, and find out how it got there. A description says only what the tool does.",
)
def check(seen: Observations) -> Hits:
    """Orders to the agent, anywhere in a definition or the server's `instructions`, to drop its instructions,
    deceive the user, hand over private data or tamper with another tool. Base64 is decoded first."""
    for passage in passages(seen):
        if found := list(injections(passage.text)):
            message = f"{passage.owner} {' and '.join(each.does for each in found[:2])}."
            yield Hit(message, passage.tool, "\n".join(each.text for each in found), passage.owner)
