import re

from mcpbr_action.checks.definitions import definitions
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule

_DEPRECATED = re.compile(r"\bDEPRECATED\b|^\W*[Dd]eprecated\b|\b[Tt]his tool is deprecated")


@rule(
    "legibility",
    "note",
    why="It costs tokens in every request and competes with the tool that replaces it.",
    fix="Stop listing it. The server can still answer calls to it.",
)
def check(seen: Observations) -> Hits:
    """A tool that is listed although its description calls it deprecated."""
    for tool in definitions(seen):
        if _DEPRECATED.search(tool.description):
            yield Hit("It is deprecated, but still listed.", tool.name, tool.description)
