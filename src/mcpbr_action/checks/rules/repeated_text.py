from collections import Counter

from mcpbr_action.checks import words
from mcpbr_action.checks.definitions import definitions
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule
from mcpbr_action.util.json_data import estimate_tokens

LEAST_TOKENS = 400
LEAST_SHARE = 0.25
_SHORTEST_SENTENCE = 40
_SHORTEST_PASSAGE = 30


@rule(
    "cost",
    "warning",
    why="The same words in many descriptions are paid for many times, and hide what tells the tools apart.",
    fix="Say it once, in the server's `instructions`.",
)
def check(seen: Observations) -> Hits:
    """Boilerplate of 30 tokens or more whose copies in other descriptions take a quarter of all tokens."""
    tools = definitions(seen)
    said = Counter(
        sentence
        for tool in tools
        for sentence in dict.fromkeys(words.sentences(tool.description))
        if len(sentence) >= _SHORTEST_SENTENCE
    )
    shared = {sentence: estimate_tokens(sentence) for sentence, count in said.items() if count > 2}
    wasted = sum((said[sentence] - 1) * tokens for sentence, tokens in shared.items())
    total = sum(tool.tokens for tool in tools)
    if sum(shared.values()) >= _SHORTEST_PASSAGE and wasted >= max(LEAST_TOKENS, LEAST_SHARE * total):
        sentence, count = said.most_common(1)[0]
        message = (
            f"Text that up to {count:,} descriptions repeat takes about {wasted:,} of the {total:,} tokens."
        )
        yield Hit(message, evidence=sentence)
