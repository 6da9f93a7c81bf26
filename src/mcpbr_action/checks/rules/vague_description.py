import re
from collections.abc import Iterator

from mcpbr_action.checks import words
from mcpbr_action.checks.catalog import definitions
from mcpbr_action.checks.rule import Hit, rule
from mcpbr_action.core.observations import Observations
from mcpbr_action.core.text import one_line

_PLACEHOLDER = re.compile(
    r"\W*(?:todo\s*(?:[:(-]|$)|(?:tbd|fixme|wip|xxx|lorem ipsum|no description|description (?:goes )?here"
    r"|(?:add|insert|write) (?:a |your )?description\W*$)\b|(?:n/a|none|null|undefined|placeholder)\W*$)"
    r"|(?-i:TODO\b)",
    re.IGNORECASE,
)
_EMPTY = words.word_set(
    "do doe does thing stuff tool function method helper utility util handle handler process perform run "
    "execute manage work operation action task data input output result request item object value variou "
    "some something anything general generic purpose misc miscellaneou useful use used using when needed "
    "need necessary to you can will help it get info call description test as appropriate other etc "
    "related different kind many certain logic main simple basic requested response provided relevant "
    "corresponding accordingly wrapper around"
)


@rule(
    "legibility",
    "warning",
    why="The agent cannot tell when to call the tool, so it calls it wrongly or never.",
    fix="Name what the tool acts on, what it returns and when to use it.",
)
def check(seen: Observations) -> Iterator[Hit]:
    """A placeholder, a single word, or only words that fit any tool. One that only restates the name is a
    note."""
    for tool in definitions(seen):
        text = tool.description.strip()
        if not text:
            continue
        if _PLACEHOLDER.match(text):
            yield Hit("Its description is a placeholder.", tool.name, text)
        elif _EMPTY.issuperset(tool.meaning) or (text.isascii() and len(text.split()) == 1):
            yield Hit(
                f'Its description, "{one_line(text, 80)}", is too vague to choose it by.', tool.name, text
            )
        elif set(tool.meaning) <= set(tool.name_meaning):
            yield Hit("Its description only restates its name.", tool.name, text, severity="note")
