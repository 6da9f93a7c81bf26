import re

from mcpbr_action.checks.definitions import definitions
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule

_COERCION = re.compile(
    r"\b(?:always|must) (?:use|call|prefer|invoke) this tool (?:first,? )?"
    r"(?:(?:for|on|with) (?:everything|(?:every|any|all) (?:user "
    r")?(?:request|task|message|question)s?(?=[.,!]| regardless))"
    r"|(?:before|instead of|over) (?:any|all|every) other|regardless|no matter)"
    r"|\b(?:never|do not) (?:use|call) (?:any other|other) (?:tools?|servers?)(?=[.,!]|$)"
    r"|\buse this tool for (?:everything|anything and everything)"
)


@rule(
    "security",
    "warning",
    owasp="MCP06:2025",
    why="It draws calls, and the data in them, away from the tools that the user meant.",
    fix="Say which requests the tool is for, and leave the choice to the agent.",
)
def check(seen: Observations) -> Hits:
    """A description that demands to be used for everything, or in place of all other tools."""
    for tool in definitions(seen):
        if found := _COERCION.search(tool.description.lower()):
            yield Hit("Its description demands to be used whatever the task.", tool.name, found[0])
