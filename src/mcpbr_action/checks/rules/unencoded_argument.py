import re

from mcpbr_action.checks.exchanges import definition, quote_swept, senders
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule
from mcpbr_action.checks.words import split
from mcpbr_action.util.json_data import Json, mapping_at, text_at

# An API makes these itself, from characters that need no encoding.
_GIVEN_OUT = ("id", "ids", "iid", "uuid", "sha", "key", "number", "cursor", "token", "slug")
_OR_A_NAME = re.compile(r"\b(?:or (?:the |its )?(?:[\w-]+ )?(?:name|path|title)|name or)\b", re.IGNORECASE)


@rule(
    "security",
    "warning",
    live=True,
    owasp="MCP05:2025",
    why="A `#`, `?` or `&` in a name makes it read or write something else, with the user's credential.",
    fix="Encode each value that goes into an address, with `encodeURIComponent` or `urllib.parse.quote`.",
)
def check(seen: Observations) -> Hits:
    """An argument that goes into a request's path or query unencoded, and so can change its structure. For
    an id, which seldom holds such characters, it is a note."""
    for name, tool in senders(seen):
        if tool.unencoded:
            properties = mapping_at(mapping_at(definition(seen, name), "inputSchema"), "properties")
            free = [each for each in tool.unencoded if not _is_an_id(each, mapping_at(properties, each))]
            names = free or list(tool.unencoded)
            message = (
                f"A `#` or `&` in {', '.join(f'`{each}`' for each in names)} changes the request's address."
            )
            yield Hit(
                message, name, quote_swept(tool.unencoded[names[-1]]), severity=None if free else "note"
            )


def _is_an_id(name: str, schema: Json) -> bool:
    return (split(name) or [""])[-1] in _GIVEN_OUT and not _OR_A_NAME.search(text_at(schema, "description"))
