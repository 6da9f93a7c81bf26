"""The question and answer files of Anthropic's mcp-builder, as scenarios.

Such a file is XML with `qa_pair` elements at any depth, each with a `question` and an `answer`.
"""

from pathlib import Path
from xml.etree import ElementTree

from mcpbr_action.generate import patterns
from mcpbr_action.generate.drafts import plain_words
from mcpbr_action.generate.packs import Packs
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.files import read_limited
from mcpbr_action.util.json_data import Json

_ONLY_THE_ANSWER = "End your reply with a line that holds only the answer."
_WORDS_IN_AN_ID = 6


def from_questions(packs: Packs, path: Path, name: str) -> list[Json]:
    """Without those that a pack has already."""
    asked = {plain_words(each.prompt) for each in packs.scenarios}
    scenarios = []
    for question, answer in _pairs(path, name):
        prompt = f"{question}\n\n{_ONLY_THE_ANSWER}"
        if plain_words(prompt) not in asked:
            scenarios.append(
                {
                    "id": packs.new_id(" ".join(question.split()[:_WORDS_IN_AN_ID])),
                    "prompt": prompt,
                    "rubric": [{"output_regex": patterns.as_the_last_line(answer)}],
                }
            )
    return scenarios


def _pairs(path: Path, name: str) -> list[tuple[str, str]]:
    try:
        root = ElementTree.fromstring(read_limited(path, name))
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise UsageError(f"{name} is not valid XML: {error}.") from None
    pairs = []
    for number, pair in enumerate(root.iter("qa_pair"), 1):
        question, answer = (_text(pair, key, f"In {name}, pair {number}") for key in ("question", "answer"))
        pairs.append(("\n".join(map(str.strip, question.splitlines())), answer))
    if not pairs:
        raise UsageError(f"{name} holds no `<qa_pair>` with a `<question>` and an `<answer>`.")
    return pairs


def _text(pair: ElementTree.Element, key: str, where: str) -> str:
    found = pair.findall(key)
    if len(found) != 1 or not (text := "".join(found[0].itertext()).strip()):
        raise UsageError(f"{where} needs one `<{key}>` with text in it.")
    return text
