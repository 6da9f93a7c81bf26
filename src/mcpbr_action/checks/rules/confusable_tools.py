import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from operator import ne

from mcpbr_action.checks import words
from mcpbr_action.checks.definitions import Definition, definitions
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule
from mcpbr_action.util.text import one_line

# A tool is compared only with a few that share its name or one of its rarest words, so the time is linear.
_RAREST_WORDS = 3
_MOST_COMPARED = 4
_NO_DIFFERENCE = words.word_set("info data record tool")
_VARIANT = _NO_DIFFERENCE | words.word_set("v new old alt ex legacy")
_QUERY = words.word_set("q search term keyword text search_term search_search")
_GETTING = {"search": "get", "list": "get"}
_BY = re.compile(r"\bby ((?:\w+ ?){1,3})")


@rule(
    "legibility",
    "warning",
    why="The agent picks one of them at random.",
    fix="Merge the tools, or say in each description when to use it and when the other.",
)
def check(seen: Observations) -> Hits:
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
    """Between tools that take the same arguments, finding, listing and getting are one thing."""
    return tuple([_GETTING.get(word, word) for word in meaning])


def _takes(tool: Definition) -> set[str]:
    """`user_id` of `get_user` is its `id`, and a query goes by many names."""
    names = (
        "_".join(word for word in words.meaning(name) if word not in tool.name_meaning)
        for name in tool.parameters
    )
    return {"" if name in _QUERY else name for name in names}


def _goes_by(tool: Definition) -> set[str]:
    return {word for found in _BY.findall(tool.description) for word in words.meaning(found)} - _QUERY


def _is_plural(name: str) -> bool:
    return name.endswith("s") and not name.lower().endswith(("details", "status"))


def _are_confusable(one: Definition, other: Definition) -> bool:
    # One `get_user` and many `get_users` are different things.
    in_number = _is_plural(one.name) != _is_plural(other.name)
    if in_number and one.name_meaning == other.name_meaning:
        return one.description == other.description
    if one.name == other.name or one.meaning == other.meaning:
        return one.name != other.name
    same_name = _plain_name(one) == _plain_name(other)
    if one.parameters.keys() != other.parameters.keys() and not (same_name and _takes(one) == _takes(other)):
        return False
    says, other_says = _loosely(one.meaning), _loosely(other.meaning)
    shared = {*says} & {*other_says}
    overlap = len(shared) / len({*says, *other_says})
    if same_name:
        own = min(len({*each} - shared) for each in (says, other_says))
        if ("list" in one.name_meaning) != ("list" in other.name_meaning):
            alike = not own and not in_number
        else:
            alike = overlap >= 0.5 or (overlap >= 0.3 and own <= 1 and not in_number)
    else:
        alike = overlap >= 0.85 or (overlap >= 0.7 and says[0] == other_says[0])
    return alike and not _are_told_apart(one, other)


def _are_told_apart(one: Definition, other: Definition) -> bool:
    if one.name in other.description or other.name in one.description:
        return True
    says, other_says = set(_loosely(one.meaning)), set(_loosely(other.meaning))
    name, other_name = set(_loosely(one.name_meaning)), set(_loosely(other.name_meaning))
    named_apart = name ^ other_name
    if any(word in named_apart - _NO_DIFFERENCE or word.isdigit() for word in says ^ other_says):
        return True
    if _goes_by(one) - other_says and _goes_by(other) - says:
        return True
    if _plain_name(one) == _plain_name(other):
        return False
    # "Celsius to Fahrenheit" and its reverse differ only in order.
    reverse = not named_apart or (says == other_says and not says.isdisjoint(("to", "into", "from")))
    # `get_min_price` says "lowest" where `get_max_price` says "highest".
    siblings = name & other_name and len(named_apart) == 2 and says - other_says and other_says - says
    # One word was changed on purpose in a copy, as "left" is to "right" between `lpush` and `rpush`.
    swapped = len(one.meaning) == len(other.meaning) and sum(map(ne, one.meaning, other.meaning)) == 1
    return bool(reverse or siblings or (swapped and says != other_says))
