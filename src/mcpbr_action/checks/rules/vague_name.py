from mcpbr_action.checks import words
from mcpbr_action.checks.definitions import definitions
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule

_EMPTY = words.word_set(
    "do it tool func function fn thing stuff handler helper util misc foo bar baz tmp my op"
)
_FEWEST_WORDS = 3


@rule(
    "legibility",
    "warning",
    why="Where tools are loaded on demand, the name is all that the agent sees at first.",
    fix="Name the tool for its action and its object, such as `search_orders`.",
)
def check(seen: Observations) -> Hits:
    """A name that says nothing, such as `tool1`, `do_it` or `x`. With a full description it is a note."""
    for tool in definitions(seen):
        named = words.split(tool.name)
        if tool.name.isascii() and all(word in _EMPTY or word.isdigit() or len(word) == 1 for word in named):
            described = len(tool.meaning) >= _FEWEST_WORDS
            yield Hit(
                "Its name does not say what it does.",
                tool.name,
                tool.name,
                severity="note" if described else None,
            )
