import re
from collections import Counter

from mcpbr_action.checks.definitions import definitions
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule


@rule(
    "contract",
    "error",
    why="A call names its tool, so only one of the two can be reached, and model APIs refuse the request.",
    fix="Give each tool a name of its own.",
)
def check(seen: Observations) -> Hits:
    """Tools with the same name, or with names that differ only in case or punctuation."""
    alike: dict[str, str] = {}
    for name, count in Counter(tool.name for tool in definitions(seen)).items():
        if count > 1:
            yield Hit(f"{count:,} tools have this name.", name, name)
        first = alike.setdefault(re.sub(r"[\W_]", "", name).lower(), name)
        if first != name:
            message = f"Its name differs from `{first}` only in case or punctuation."
            yield Hit(message, name, f"{first}, {name}", first, "warning")
