from collections import Counter

from mcpbr_action.checks import words
from mcpbr_action.checks.definitions import definitions
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule
from mcpbr_action.util.json_data import estimate_tokens

LEAST_TOKENS = 50
_SHORTEST_SENTENCE = 20
_LEAST_WORDS = 120
_LEAST_VARIETY = 0.2


@rule(
    "cost",
    "warning",
    why="Repetition is paid for in every request and tells the agent nothing more.",
    fix="Say each thing once.",
)
def check(seen: Observations) -> Hits:
    """A description that repeats its own sentences, or that is long and made of few distinct words."""
    for tool in definitions(seen):
        said = Counter(each for each in words.sentences(tool.description) if len(each) >= _SHORTEST_SENTENCE)
        wasted = sum((count - 1) * estimate_tokens(each) for each, count in said.items() if count > 1)
        # Any long text repeats words, so only the beginning is judged.
        opening = tool.description.lower().split()[: 2 * _LEAST_WORDS]
        if wasted >= LEAST_TOKENS:
            sentence, count = said.most_common(1)[0]
            message = (
                f"Its description is padded: about {wasted:,} tokens are repeats, one of them {count} times."
            )
            yield Hit(message, tool.name, sentence)
        elif len(opening) >= _LEAST_WORDS and len(set(opening)) < _LEAST_VARIETY * len(opening):
            message = (
                f"Its description is padded: it has {len(set(opening))} distinct words in {len(opening)}."
            )
            yield Hit(message, tool.name, tool.description)
