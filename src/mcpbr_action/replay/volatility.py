"""Which places in a result are volatile: those that differed when one build answered the same calls twice.

The second answer comes from another trial of the same run where it can, because that repeats nothing.
"""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from mcpbr_action.checks.tool_effects import is_unsafe_for_an_agent, may_write, only_reads
from mcpbr_action.checks.unstable_parts import MANNERS, Unstable, differing, joined, shown
from mcpbr_action.record.transcript import ToolResult, ToolStep, Transcript
from mcpbr_action.replay.differences import as_text
from mcpbr_action.replay.moments import Clocks
from mcpbr_action.replay.swaps import Places, Swaps

_FREE_TEXT = re.compile(
    r"title|summary|subject|description|details|body|content|text|message|comment|note", re.I
)


def recorded_places(step: ToolStep) -> Places:
    return (step.volatile or {}) | (step.varied or {})


def places_by_step(transcript: Transcript, others: Sequence[Transcript]) -> list[Places]:
    """For each of its tool steps. `others` are the same task's trials in the same run."""
    places = list(map(recorded_places, transcript.tool_steps))
    for other in others:
        if transcript.span and other.span:
            answers = TwoAnswers(Clocks(transcript.span, other.span))
            for index, mine, theirs in _same_calls(transcript, other, answers):
                places[index] |= answers.differing(mine.result, theirs.result)
    return places


def unstable_definitions(transcript: Transcript, others: Sequence[Transcript]) -> Unstable:
    """The parts whose order or numbers differ between the trials' starts. The checks may be turned off."""
    mine, *theirs = (
        {tool.name: shown(tool) for tool in each.offered.values()} for each in (transcript, *others)
    )
    found = joined(*(differing(mine, each) for each in theirs))
    return {name: [part for part in parts if part.endswith(MANNERS)] for name, parts in found.items()}


@dataclass
class TwoAnswers:
    """One build's answers to a row of calls, and its answers to the same calls at another time."""

    clocks: Clocks
    swaps: Swaps = field(default_factory=Swaps)
    wordings: dict[str, str] = field(default_factory=dict)
    """By free text that was written the second time, what was written the first."""

    def differing(self, first: ToolResult, second: ToolResult) -> Places:
        """None at all unless the answers are alike but for values that keep their form."""
        text = as_text(second)
        for theirs, mine in self.wordings.items():
            for spell in (str, _escaped, _escaped_as_ascii):
                if spell(theirs) in text:
                    text = text.replace(spell(theirs), spell(mine))
                    break
        reading = self.swaps.take(as_text(first), text, self.clocks, lambda word, kind: True)
        # A size or a count may well follow from the wording.
        changes = [old for old, _, kind in reading.by_evidence if kind != "amount" or not self.wordings]
        return {word.number: word.text for word in changes} if reading.explained else {}

    def is_the_same_call(self, mine: ToolStep, theirs: ToolStep, *, in_any_words: bool) -> bool:
        """A model seldom words a title or a message the same way twice."""
        if mine.name != theirs.name:
            return False
        differences = list(_differences(self.swaps.data(mine.arguments, sure=False), theirs.arguments, ""))
        if not all(in_any_words and _is_a_rewording(*each) for each in differences):
            return False
        self.wordings |= {second: first for _, first, second in differences}
        return True


def _escaped(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]


def _escaped_as_ascii(text: str) -> str:
    return json.dumps(text)[1:-1]


def _differences(first: Any, second: Any, key: str) -> Iterator[tuple[str, Any, Any]]:
    if isinstance(first, dict) and isinstance(second, dict) and first.keys() == second.keys():
        for name in first:
            yield from _differences(first[name], second[name], name)
    elif isinstance(first, list) and isinstance(second, list) and len(first) == len(second):
        for pair in zip(first, second, strict=True):
            yield from _differences(pair[0], pair[1], key)
    elif first != second:
        yield key, first, second


def _is_a_rewording(key: str, *texts: object) -> bool:
    return bool(_FREE_TEXT.search(key)) and all(isinstance(text, str) and " " in text for text in texts)


def _same_calls(
    transcript: Transcript, other: Transcript, answers: TwoAnswers
) -> Iterator[tuple[int, ToolStep, ToolStep]]:
    """Calls that both made after the same writes. Between two writes, each may read what it likes."""
    tools = transcript.offered.values()
    writers = {tool.name for tool in tools if is_unsafe_for_an_agent(tool)}
    readers = {
        tool.name
        for tool in tools
        if only_reads(tool) or (tool.annotations.get("readOnlyHint") is True and not may_write(tool))
    }

    def reads(step: ToolStep) -> bool:
        return step.on_server and step.name in readers

    rest = other.tool_steps
    for index, mine in enumerate(transcript.tool_steps):
        write = next((at for at, step in enumerate(rest) if not reads(step)), len(rest))
        reworded = mine.name in writers and not reads(mine)
        for at in range(write) if reads(mine) else range(write, min(write + 1, len(rest))):
            if answers.is_the_same_call(mine, theirs := rest[at], in_any_words=reworded):
                rest = rest[: at * reads(mine)] + rest[at + 1 :]
                if mine.on_server and mine.finished and theirs.finished:
                    yield index, mine, theirs
                break
        else:
            if not reads(mine):
                return
