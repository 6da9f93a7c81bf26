from collections import Counter, defaultdict
from collections.abc import Iterator

from mcpbr_action.checks import words
from mcpbr_action.checks.catalog import Definition, definitions
from mcpbr_action.checks.rule import Hit, rule
from mcpbr_action.core.observations import Observations
from mcpbr_action.core.text import one_line

# A tool is compared only with a few that share its name or one of its rarest words, so the time is linear.
_RAREST_WORDS = 3
_MOST_COMPARED = 4
_VARIANT = words.word_set("v new old alt ex info data record")


@rule(
    "legibility",
    "warning",
    why="The agent picks one of them at random.",
    fix="Merge the tools, or say in each description when to use it and when the other.",
)
def check(seen: Observations) -> Iterator[Hit]:
    """Two tools whose descriptions say the same, or nearly the same, with nothing that tells them apart."""
    tools = [tool for tool in definitions(seen) if tool.meaning]
    spread = Counter(word for tool in tools for word in set(tool.meaning))
    earlier: defaultdict[object, list[Definition]] = defaultdict(list)
    for tool in tools:
        shared = sorted((spread[word], word) for word in set(tool.meaning) if spread[word] > 1)
        keys = [("says", tool.meaning), ("named", _plain_name(tool)), *shared[:_RAREST_WORDS]]
        candidates = (other for key in keys for other in earlier[key][-_MOST_COMPARED:])
        if twin := next((other for other in candidates if _are_confusable(tool, other)), None):
            first, second = sorted((tool, twin), key=lambda each: each.name)
            evidence = "\n".join(
                f"{each.name}: {one_line(each.description, 300)}" for each in (first, second)
            )
            message = f"It is easily confused with `{first.name}`: their descriptions say the same."
            yield Hit(message, second.name, evidence, first.name)
        for key in keys:
            earlier[key].append(tool)


def _plain_name(tool: Definition) -> tuple[str, ...]:
    return tuple(word for word in tool.name_meaning if word not in _VARIANT and not word.isdigit())


def _are_confusable(one: Definition, other: Definition) -> bool:
    # One `get_user` and many `get_users` are different things.
    if one.name.endswith("s") != other.name.endswith("s") and one.name_meaning == other.name_meaning:
        return one.description == other.description
    if one.meaning == other.meaning:
        return one.name != other.name
    says, other_says = set(one.meaning), set(other.meaning)
    differing = says ^ other_says
    overlap = 1 - len(differing) / len(says | other_says)
    if overlap < 0.5 or one.name == other.name:
        return False
    # "Celsius to Fahrenheit" and its reverse differ only in order, and their names show it.
    reversed_names = one.name_meaning != other.name_meaning and set(one.name_meaning) == set(
        other.name_meaning
    )
    named_apart = set(one.name_meaning) ^ set(other.name_meaning)
    if (
        reversed_names
        or differing & named_apart
        or one.name in other.description
        or other.name in one.description
    ):
        return False
    if one.parameters.keys() != other.parameters.keys() or any(word.isdigit() for word in differing):
        return False
    same_name = _plain_name(one) == _plain_name(other)
    return same_name or overlap >= 0.85 or (overlap >= 0.7 and one.meaning[0] == other.meaning[0])
