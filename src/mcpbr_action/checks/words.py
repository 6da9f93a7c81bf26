"""Names, descriptions and results as words, for comparing what they say."""

import re

PAGE_SIZE = re.compile(r"limit|(page|batch)_?size|per_?page|(max|num)_?(results|rows|items)", re.IGNORECASE)
"""The names of a parameter that says how many items to return."""
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Za-z])(?=[0-9])")
_WORD = re.compile(r"[^\W_]+")
_LOOK_UP = re.compile(r"\b[Ll]ooks?[ _]up(?![a-z])")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+")
_TIME = re.compile(r"\d{4}-\d\d-\d\d|\d\d?:\d\d(:\d\d)?([.,]\d+)?|\b[12]\d{9}(\d{3}){0,3}(\.\d+)?\b")


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_FILLER = word_set(
    "a an the of for and or in on by with this that it its is are be given specified their all using via"
)
_SAME = {
    word: group.split()[0]
    for group in (
        "get fetch retrieve read load return obtain show lookup look",
        "search find query locate",
        "create add make",
        "delete remove erase destroy",
        "update edit modify change",
        "info information detail",
        "document doc documentation",
        "config configuration setting",
        "employee staff",
        "customer client",
        "folder directory dir",
        "repository repo",
        "image picture photo",
    )
    for word in group.split()
}


def split(text: str) -> list[str]:
    """The words in lower case. `getUser` and `get_user` give the same."""
    return _WORD.findall(_CAMEL.sub(" ", text).lower())


def meaning(text: str) -> tuple[str, ...]:
    """The words in order, without filler, endings or the choice between synonyms."""
    stems = (
        stem(word)
        for word in split(_LOOK_UP.sub("lookup", text).replace("e-mail", "email"))
        if word not in _FILLER
    )
    return tuple(_SAME.get(word, word) for word in stems)


def plural_of(word: str) -> str:
    if stem(word) != word:
        return word
    return re.sub(r"(?<![aeou])y$", "ie", re.sub(r"(s|x|ch|sh)$", r"\1e", word)) + "s"


def stem(word: str) -> str:
    if word.endswith("ies"):
        return f"{word[:-3]}y"
    if word.endswith(("ches", "sses", "shes")):
        return word[:-2]
    return word[:-1] if len(word) > 3 and word.endswith("s") and not word.endswith("ss") else word


def sentences(text: str) -> list[str]:
    return [sentence for part in _SENTENCE_END.split(text) if (sentence := part.strip())]


def timeless(text: str) -> str:
    return _TIME.sub("", text)
