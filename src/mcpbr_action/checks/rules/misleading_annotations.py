import re
from collections.abc import Iterator

from mcpbr_action.checks.catalog import Definition, definitions
from mcpbr_action.checks.observations import Observations
from mcpbr_action.checks.rule import Hit, rule
from mcpbr_action.checks.tool_effects import READING_VERBS, described_deletion
from mcpbr_action.checks.words import split, stem, word_set
from mcpbr_action.util.json_data import mapping_at

_DESTROYS = word_set("delete destroy drop erase purge truncate wipe kill terminate uninstall")
_CHANGES = _DESTROYS | word_set("write save send update upload insert deploy publish cancel rename revoke")
# `create_chart` and `remove_accents` only compute, so these need a word for something that is kept.
_MAY_CHANGE = word_set("create add remove set edit modify reset clear move archive append")
_VERBS = _CHANGES | _MAY_CHANGE | READING_VERBS
_KEPT = word_set(
    "user account customer order invoice payment record row file folder directory note issue ticket task "
    "comment post event branch repo repository database table password member project contact"
)
_COMPUTES = re.compile(
    r"\b(?:string|text|duplicates|preview|dry.run|draft|template|simulat\w+"
    r"|(?:without|not|never|nothing is) (?:sav|stor|chang|modif|writ|send|sent|delet|creat)\w+)\b"
)


@rule(
    "safety",
    "warning",
    owasp="MCP02:2025",
    why="Clients go by the annotations when they decide whether to ask the user first.",
    fix="Set each tool's annotations by what it does, and not from one default.",
)
def check(seen: Observations) -> Iterator[Hit]:
    """Annotations that the tool's own name or description contradicts, such as a read-only `purge_orders`."""
    for tool in definitions(seen):
        if not (hints := mapping_at(tool.raw, "annotations")):
            continue
        verb = _changing_verb(tool)
        if hints.get("readOnlyHint") is True and verb:
            yield Hit(
                f"It is declared read-only, but its name says `{verb}`.", tool.name, "readOnlyHint: true"
            )
        elif hints.get("destructiveHint") is False and verb in _DESTROYS:
            message = f"It is declared not to be destructive, but its name says `{verb}`."
            yield Hit(message, tool.name, "destructiveHint: false")
        elif (hints.get("readOnlyHint") is True or hints.get("destructiveHint") is False) and (
            (said := described_deletion(tool.raw)) and not _COMPUTES.search(tool.description.lower())
        ):
            yield Hit("It is declared harmless, but its description says that it deletes.", tool.name, said)
        elif hints.get("readOnlyHint") is True and hints.get("destructiveHint") is True:
            # Some libraries fill in this default, and clients ignore it on a read-only tool.
            evidence = "readOnlyHint: true, destructiveHint: true"
            yield Hit("It is declared both read-only and destructive.", tool.name, evidence, severity="note")


def _changing_verb(tool: Definition) -> str | None:
    words = split(tool.name)
    # A name starts with its verb, or with the server's name, as `notes_delete_page` does.
    verb = next((word for word in words[:2] if word in _VERBS), None)
    if verb in _MAY_CHANGE:
        kept = stem(words[-1]) in _KEPT and not _COMPUTES.search(tool.description.lower())
        return verb if kept else None
    # `truncate_text` and `drop_duplicates` change only their argument.
    computes = verb in ("truncate", "drop") and _COMPUTES.search(" ".join(words))
    return verb if verb in _CHANGES and not computes else None
