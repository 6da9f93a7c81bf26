from mcpbr_action.checks import words
from mcpbr_action.checks.definitions import definitions
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule

_READING = words.word_set("get list search count describe view")
_CHANGING = words.word_set("delete overwrite drop purge wipe truncate")


@rule(
    "legibility",
    "warning",
    why="An agent that goes by the name does harm, and one that goes by the description never "
    "finds the tool.",
    fix="Make the name and the description say the same.",
)
def check(seen: Observations) -> Hits:
    """A tool named for reading whose description begins with destroying, or the reverse."""
    for tool in definitions(seen):
        said = [word for word in tool.meaning[:2] if word != "permanently"][:1]
        named = set(tool.name_meaning)
        for one, other in ((_READING, _CHANGING), (_CHANGING, _READING)):
            rest_agrees = one is _CHANGING and named & _CHANGING & set(tool.meaning)
            if (
                one & set(tool.name_meaning[:1])
                and other & set(said)
                and not named & other
                and not rest_agrees
            ):
                message = (
                    f"Its name says `{words.split(tool.name)[0]}`, but its description says `{said[0]}`."
                )
                yield Hit(message, tool.name, tool.description)
