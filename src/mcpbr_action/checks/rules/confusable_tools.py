from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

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
    return _loosely(word for word in tool.name_meaning if word not in _VARIANT and not word.isdigit())


def _loosely(meaning: Iterable[str]) -> tuple[str, ...]:
    """Between tools that take the same arguments, finding and getting are one thing."""
    return tuple("get" if word == "search" else word for word in meaning)


def _are_confusable(one: Definition, other: Definition) -> bool:
    # One `get_user` and many `get_users` are different things.
    if one.name.endswith("s") != other.name.endswith("s") and one.name_meaning == other.name_meaning:
        return one.description == other.description
    if one.name == other.name or one.meaning == other.meaning:
        return one.name != other.name
    if one.parameters.keys() != other.parameters.keys():
        return False
    says, other_says = _loosely(one.meaning), _loosely(other.meaning)
    overlap = len({*says} & {*other_says}) / len({*says, *other_says})
    if overlap < 0.5 or _are_told_apart(one, other):
        return False
    same_name = _plain_name(one) == _plain_name(other)
    return same_name or overlap >= 0.85 or (overlap >= 0.7 and says[0] == other_says[0])


def _are_told_apart(one: Definition, other: Definition) -> bool:
    if one.name in other.description or other.name in one.description:
        return True
    says, other_says = set(_loosely(one.meaning)), set(_loosely(other.meaning))
    name, other_name = set(_loosely(one.name_meaning)), set(_loosely(other.name_meaning))
    named_apart = name ^ other_name
    if any(word in named_apart or word.isdigit() for word in says ^ other_says):
        return True
    if _plain_name(one) == _plain_name(other):
        return False
    # "Celsius to Fahrenheit" and its reverse differ only in order.
    reverse = not named_apart or (says == other_says and not says.isdisjoint(("to", "into", "from")))
    # `get_min_price` says "lowest" where `get_max_price` says "highest".
    siblings = name & other_name and len(named_apart) == 2 and says - other_says and other_says - says
    return bool(reverse or siblings)
