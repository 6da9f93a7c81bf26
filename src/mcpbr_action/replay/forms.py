"""What kind of value a word is, and whether another has the same form."""

import re
from typing import Literal

from mcpbr_action.replay.words import Word

Kind = Literal["id", "duration", "amount", "time"]
"""An agent only copies an id. It may reason from an amount, and seldom heeds how long a call took."""

_NAMES_AN_ID = re.compile(r"(?:(?i:(?<![a-z])(?:p?ids?|key|number|cursor))|Ids?|IDs?|Key|Number)\W*$|[#/]$")
_NAMES_A_DURATION = re.compile(r"(?i:took|elapsed|duration|latency|uptime|(?<![a-z])ms\W*$)|[a-z]Ms$")
_UNIT_OF_TIME = re.compile(r" ?(?:[nµm]?s|sec|(?:milli)?seconds?)\b")
_NUMBER = re.compile(r"(-?)(\d+)((?:\.\d+)*)([a-zA-Zµ]{0,2})")
_HEX = re.compile(r"[0-9a-f]+|[0-9A-F]+")
_MISSING = {"undefined", "null", "none", "nan", "infinity"}
_LONG = 8


def names_an_id(word: Word) -> bool:
    return bool(_NAMES_AN_ID.search(word.label))


def is_distinctive(text: str) -> bool:
    """Whether it is unlikely to turn up by chance, with another meaning."""
    return len(text) >= _LONG or (len(text) >= 4 and not _NUMBER.fullmatch(text))


def looks_generated(word: Word) -> bool:
    """Whether a second answer might well have another in its place."""
    if word.is_moment:
        return word.text.count(":") >= 2
    return _is_a_duration(word) or (len(word.text) >= _LONG and sum(map(str.isdigit, word.text)) >= 2)


def kind_of(old: Word, new: Word) -> Kind | None:
    """None unless `new` keeps the form of `old`. Plain words have none: `open` is not a kind of `done`."""
    first, second = _NUMBER.fullmatch(old.text), _NUMBER.fullmatch(new.text)
    if first and second and _is_a_duration(old) and (first[1], first[4]) == (second[1], second[4]):
        return "duration"
    # A short hash may happen to read as a number.
    if not (first and second) or (first[4] != second[4] and len(old.text) > 5):
        return "id" if _are_alike(old.text, new.text) else None
    shapes = {
        (each[1], each[3].count("."), each[4], set(each[2] + each[3]) <= {*"0."}) for each in (first, second)
    }
    if len(shapes) > 1 or abs(len(first[2]) - len(second[2])) > 1:
        return None
    return "id" if names_an_id(old) and not first[3] else "amount"


def _is_a_duration(word: Word) -> bool:
    found = _NUMBER.fullmatch(word.text)
    return bool(
        found and (_NAMES_A_DURATION.search(word.label) or _UNIT_OF_TIME.match(found[4] + word.after))
    )


def parts_of(text: str) -> list[str]:
    return re.split("([-_])", text)


def _are_alike(old: str, new: str) -> bool:
    if new.lower() in _MISSING or (len(new) >= _LONG and len({*new} - {*"-_"}) == 1):
        return False
    old_parts, new_parts = parts_of(old), parts_of(new)
    if len(old_parts) == len(new_parts) and all(map(_is_the_same_part, old_parts, new_parts)):
        return True
    # Some alphabets for random ids hold the very signs that others put between parts.
    has_prefix = re.match(r"[a-z]{3,}[-_]", old)
    if has_prefix and len(old) != len(new):
        return False
    same_start = not (has_prefix and re.match(r"[a-z]{3,}[-_]", new)) or old_parts[0] == new_parts[0]
    return same_start and len(old) == len(new) >= _LONG and _is_jumbled(old) and _is_jumbled(new)


def _is_the_same_part(old: str, new: str) -> bool:
    if old == new or (old.isdigit() and new.isdigit() and abs(len(old) - len(new)) <= 1):
        return True
    if _HEX.fullmatch(old) and _HEX.fullmatch(new):
        return len(old) == len(new) >= 4
    if min(len(old), len(new)) < 4 or not (old + new).isascii():
        return False
    if len(old) >= 2 * _LONG and _HEX.fullmatch(old):
        return False
    fits = abs(len(old) - len(new)) <= 2 * (len(old) >= _LONG)
    return fits and (any(map(str.isdigit, old + new)) or (_is_jumbled(old) and _is_jumbled(new)))


def _is_jumbled(text: str) -> bool:
    """Of both cases, and unlike a name such as `getUserName`."""
    capitals = sum(map(str.isupper, text))
    return (
        len(text) >= _LONG
        and capitals * 6 >= len(text)
        and any(map(str.islower, text))
        and (any(map(str.isdigit, text)) or bool(re.search("[A-Z]{2}", text)))
    )
