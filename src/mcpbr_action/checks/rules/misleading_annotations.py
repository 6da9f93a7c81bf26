from collections.abc import Iterator

from mcpbr_action.checks.catalog import definitions
from mcpbr_action.checks.probe.consent import READING_VERBS
from mcpbr_action.checks.rule import Hit, rule
from mcpbr_action.checks.words import split, word_set
from mcpbr_action.core.observations import Observations
from mcpbr_action.core.schemas import mapping_at

_DESTROYS = word_set("delete destroy drop erase purge truncate wipe kill terminate uninstall")
# Verbs such as `create` and `remove` are left out: `create_chart` and `remove_accents` only compute.
_CHANGES = _DESTROYS | word_set("write save send update upload insert deploy publish cancel rename revoke")


@rule(
    "safety",
    "warning",
    owasp="MCP02:2025",
    why="Clients go by the annotations when they decide whether to ask the user first.",
    fix="Set each tool's annotations by what it does, and not from one default.",
)
def check(seen: Observations) -> Iterator[Hit]:
    """Annotations that the tool's own name contradicts, such as a read-only `purge_orders`."""
    for tool in definitions(seen):
        hints, words = mapping_at(tool.raw, "annotations"), split(tool.name)
        # A name starts with its verb, or with the server's name, as `notes_delete_page` does.
        verb = next((word for word in words[:2] if word in _CHANGES or word in READING_VERBS), None)
        if hints.get("readOnlyHint") is True and verb in _CHANGES:
            yield Hit(
                f"It is declared read-only, but its name says `{verb}`.", tool.name, "readOnlyHint: true"
            )
        elif hints.get("destructiveHint") is False and verb in _DESTROYS:
            message = f"It is declared not to be destructive, but its name says `{verb}`."
            yield Hit(message, tool.name, "destructiveHint: false")
        elif hints.get("readOnlyHint") is True and hints.get("destructiveHint") is True:
            # Some libraries fill in this default, and clients ignore it on a read-only tool.
            evidence = "readOnlyHint: true, destructiveHint: true"
            yield Hit("It is declared both read-only and destructive.", tool.name, evidence, severity="note")
