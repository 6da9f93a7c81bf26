import re

from mcpbr_action.checks import words
from mcpbr_action.checks.definitions import Definition, definitions
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule
from mcpbr_action.record.run import Severity
from mcpbr_action.util.json_data import text_at
from mcpbr_action.util.text import one_line

_PLACEHOLDER = re.compile(
    r"\W*(?:todo\s*(?:[:(-]|$)|(?:tbd|fixme|wip|xxx|lorem ipsum|no description|description (?:goes )?here"
    r"|(?:add|insert|write) (?:a |your )?description\W*$)\b|(?:n/a|none|null|undefined|placeholder)\W*$)"
    r"|(?-i:TODO\b)",
    re.IGNORECASE,
)
_EMPTY = words.word_set(
    "do doe does thing stuff tool function method helper utility util handle handler process perform run "
    "execute manage work operation action data input output result request item object value variou "
    "some something anything general generic purpose misc miscellaneou useful use used using when needed "
    "need necessary to you can will help it get info call description as appropriate other etc "
    "related different kind many certain logic main simple basic requested response provided relevant "
    "corresponding accordingly wrapper around api endpoint backend situation multi multiple several "
    "variety wide functionality powerful flexible versatile handy convenient great good nice whatever "
    "whenever everything if want what should would may might right proper properly done take care provide "
    "allow let interact internal standard common usual desired expected them they from such so on more "
    "make happen magic just processe handling processing management helpful up about has have any no not "
    "applicable entry point see maybe depending"
)
# "User" is filler in "helps the user", and the very subject of `get_user` or "returns a user".
_EMPTY_UNLESS_NAMED = words.word_set(
    "task test user system service job feature resource entity content case scenario range type sort "
    "argument "
    "parameter param interface access business support deal default capability"
)
# With one of these, a word or two of substance still leave open what the tool does.
_HAND_WAVING = re.compile(
    r"^(?:(?:this|a) (?:tool|function) (?:that |to |for )?|use (?:this )?(?:tool )?(?:to|for) "
    r"|tool (?:to|for) )?"
    r"(?:handl|manag|process|deal|work)(?:e|s|es|ing)?\b(?! details| info)"
    r"|\b(?:stuff|(?-i:things?)|something|everything|whatever|various|misc\w*|some processing"
    r"|related (?:operations|tasks|actions)|(?:helper|utility) for)\b",
    re.IGNORECASE,
)
_ABOUT_ITSELF = words.word_set("tool function method use used to")


@rule(
    "legibility",
    "warning",
    why="The agent cannot tell when to call the tool, so it calls it wrongly or never.",
    fix="Name what the tool acts on, what it returns and when to use it.",
)
def check(seen: Observations) -> Hits:
    """A placeholder, a single word, only words that fit any tool, or "manages orders" and its like. One that
    only restates the name is a note, unless it is the very name or no parameter is described either."""
    for tool in definitions(seen):
        text = tool.description.strip()
        if not text:
            continue
        if _PLACEHOLDER.match(text):
            yield Hit("Its description is a placeholder.", tool.name, text)
        elif _is_vague(tool) or (text.isascii() and len(text.split()) == 1):
            yield Hit(
                f'Its description, "{one_line(text, 80)}", is too vague to choose it by.', tool.name, text
            )
        elif set(tool.meaning) - _ABOUT_ITSELF <= set(tool.name_meaning):
            severity: Severity = "warning" if _is_all_there_is(tool) else "note"
            yield Hit("Its description only restates its name.", tool.name, text, severity=severity)


def _is_vague(tool: Definition) -> bool:
    substance = set(tool.meaning) - _EMPTY
    if tool.meaning[:1] != ("get",):
        substance -= _EMPTY_UNLESS_NAMED - set(tool.name_meaning)
    few = len(substance) <= (2 if len(tool.meaning) >= 6 else 1)
    return not substance or (few and _HAND_WAVING.search(tool.description.strip()) is not None)


def _is_all_there_is(tool: Definition) -> bool:
    said = [
        words.stem(word) for word in words.split(tool.description) if word not in ("this", *_ABOUT_ITSELF)
    ]
    described = [text_at(node, "description") for node in tool.parameters.values()]
    verbatim = said == [words.stem(word) for word in words.split(tool.name)]
    return verbatim or (bool(described) and not any(described) and len(tool.name_meaning) <= 2)
