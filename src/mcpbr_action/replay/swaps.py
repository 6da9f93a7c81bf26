"""The values that one trial has in place of another's, and putting them into what the agent wrote."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import tzinfo
from typing import Any, cast

from mcpbr_action.record.messages import Block, ToolUseBlock, is_text, is_tool_use, text_block, text_of
from mcpbr_action.replay.forms import Kind, is_distinctive, kind_of, names_an_id, parts_of
from mcpbr_action.replay.moments import Clocks, Moment
from mcpbr_action.replay.words import Word, paired, words_of
from mcpbr_action.util.json_data import is_number, mapping_at

Places = dict[int, str]
"""Some of a result's words, by their numbers."""
IsVolatile = Callable[[Word, Kind], bool]

_SHORTEST_ALONE = 3
_SHORTEST_EXCERPT, _SHORTEST_EXCERPTED = 6, 12


class Unsure(Exception):
    """What the agent wrote may rest on a value that has changed, in a way that no swap can follow."""


@dataclass
class Reading:
    """Of one result against its recording."""

    explained: bool
    pairs: list[tuple[Word, Word]] = field(default_factory=list)
    by_evidence: list[tuple[Word, Word, Kind]] = field(default_factory=list)
    """The changes that rest on their places being volatile."""

    def places_now(self, before: Mapping[int, str]) -> Places:
        """Where the volatile places are in the new result."""
        known = {new.number: new.text for old, new in self.pairs if before.get(old.number) == old.text}
        return known | {new.number: new.text for _, new, _ in self.by_evidence}


class Swaps:
    def __init__(self, told: str = "", expected: str = "") -> None:
        """`told` is what the user says to the agent, and `expected` what the grading looks for."""
        self.kinds: set[Kind] = set()
        self._words: dict[str, tuple[str | None, Kind]] = {}
        """By old word, the new one. None if it has become several."""
        self._ids_now: set[str] = set()
        self._moments: list[tuple[Moment, Moment]] = []
        self._steady: dict[str, Moment | None] = {}
        """The words that the agent was shown both times."""
        self._unread = [told]
        self._expected = list(words_of(expected))

    def take(self, before: str, now: str, clocks: Clocks, is_volatile: IsVolatile) -> Reading:
        """Learn from the next result. Changes that are explained are kept, even if others are not."""
        if before == now and not self._words:
            self._unread.append(now)
            return Reading(explained=True)
        if (pairs := paired(before, now)) is None:
            return Reading(explained=False)
        reading = Reading(True, pairs)
        self._read_steady_text()
        for word in (old for old, new in pairs if old.text == new.text):
            # An id that has been replaced cannot be back.
            reading.explained &= not self._is_a_swapped_id(word)
            self._keep_steady(word)
        changes = [(old, new, _as_moment(old, clocks)) for old, new in pairs if old.text != new.text]
        zones = {moment.zone for _, _, moment in changes if moment and moment.zone}
        # A weekday goes by the date beside it, so it comes later.
        for old, new, moment in sorted(changes, key=lambda change: change[0].text.isalpha()):
            if moment:
                reading.explained &= self._take_time(old, new, clocks, zones, is_volatile, reading)
            else:
                reading.explained &= self._take_word(old, new, is_volatile, reading)
        return reading

    def _read_steady_text(self) -> None:
        """Put off until something has changed, since in most replays nothing does."""
        while self._unread:
            for word in words_of(self._unread.pop()):
                self._keep_steady(word)

    def _keep_steady(self, word: Word) -> None:
        if word.text not in self._steady:
            self._steady[word.text] = Moment.read(word.text) if word.is_moment else None

    def _is_a_swapped_id(self, word: Word) -> bool:
        if word.text not in self._words or self._words[word.text][1] != "id":
            return False
        return is_distinctive(word.text) or (names_an_id(word) and word.text not in self._steady)

    def _take_time(
        self,
        old: Word,
        new: Word,
        clocks: Clocks,
        zones: set[tzinfo],
        is_volatile: IsVolatile,
        reading: Reading,
    ) -> bool:
        first, second = _as_moment(old, clocks), _as_moment(new, clocks)
        if not (first and second) or old.is_moment != new.is_moment:
            return False
        if old.is_moment:
            if any(first.quotes(was) and first.retold(now) == new.text for was, now in self._moments):
                return True
        elif len(old.text.partition(".")[0]) != len(new.text.partition(".")[0]):
            # Seconds have become milliseconds, or the like.
            return False
        if not clocks.explain(first, second, zones, proven=False):
            if not (is_volatile(old, "time") and clocks.explain(first, second, zones, proven=True)):
                return False
            reading.by_evidence.append((old, new, "time"))
        wanted = filter(None, (Moment.read(word.text) for word in self._expected if word.is_moment))
        if any(each.quotes(first) and not each.quotes(second) for each in wanted):
            return False
        self.kinds.add("time")
        self._moments.append((first, second))
        if not old.is_moment:
            self._words[old.text] = new.text, "time"
        return True

    def _take_word(self, old: Word, new: Word, is_volatile: IsVolatile, reading: Reading) -> bool:
        if self._word(old, sure=False) == new.text:
            return True
        kind = None if new.is_moment else kind_of(old, new)
        if not kind or not is_volatile(old, kind):
            return False
        if kind != "duration" and any(word.text == old.text for word in self._expected):
            return False
        if kind == "id" and is_distinctive(old.text):
            # Ids that were the same must still be, and those that were not must not have become so.
            if old.text in self._words or new.text in self._ids_now or {old.text, new.text} & {*self._steady}:
                return False
            self._ids_now.add(new.text)
        self.kinds.add(kind)
        reading.by_evidence.append((old, new, kind))
        self._add_word(old.text, new.text, kind)
        old_parts, new_parts = parts_of(old.text), parts_of(new.text)
        if len(old_parts) == len(new_parts) == 3:
            for was, now in zip(old_parts, new_parts, strict=True):
                if was != now and len(was) >= _SHORTEST_ALONE:
                    self._add_word(was, now, kind)
        return True

    def _add_word(self, old: str, new: str, kind: Kind) -> None:
        self._words[old] = (new if self._words.get(old, (new,))[0] == new else None), kind

    def text(self, text: str, key: str = "", *, sure: bool = True) -> str:
        """With the new values for the old. A word in doubt raises Unsure, or else is left."""
        self._read_steady_text()
        parts, done = [], 0
        for word in words_of(text, key):
            moment = Moment.read(word.text) if word.is_moment else None
            parts += [
                text[done : word.start],
                self._moment(moment, sure) if moment else self._word(word, sure),
            ]
            done = word.start + len(word.text)
        return "".join([*parts, text[done:]])

    def data(self, data: Any, key: str = "", *, sure: bool = True) -> Any:
        """The same for a call's arguments."""
        if isinstance(data, dict):
            return {
                self.text(name, sure=sure): self.data(item, name, sure=sure) for name, item in data.items()
            }
        if isinstance(data, list):
            return [self.data(item, key, sure=sure) for item in data]
        if not is_number(data):
            return self.text(data, key, sure=sure) if isinstance(data, str) else data
        text = self.text(json.dumps(data), key, sure=sure)
        try:
            return json.loads(text)
        except ValueError:
            return text

    def reply(self, content: list[Block]) -> list[Block]:
        """The same for a reply. Its thinking is left out: that has the old values, and cannot be edited."""
        return [
            self._call(block) if is_tool_use(block) else text_block(self.text(text_of([block])))
            for block in content
            if is_tool_use(block) or is_text(block)
        ]

    def _call(self, use: ToolUseBlock) -> Block:
        call = {**use, "input": self.data(use["input"])}
        if native := mapping_at(use, "native"):
            # An API that names its items would miss the thinking that came with this one.
            call["native"] = {key: value for key, value in native.items() if key not in ("id", "arguments")}
        return cast(Block, call)

    def blanked(self, text: str) -> str:
        """Without the new values, so that it reads the same in every trial."""
        for new in (*self._ids_now, *(now.text for _, now in self._moments)):
            text = text.replace(new, "…")
        return text

    def _word(self, word: Word, sure: bool) -> str:
        if word.text in self._words:
            new, kind = self._words[word.text]
            plain = len(word.text) >= _SHORTEST_ALONE and word.text not in self._steady
            if new and (plain or (kind != "duration" and names_an_id(word))):
                return new
            return _left(word.text, sure and kind != "duration")
        if word.text in self._steady:
            return word.text
        if len(word.text) >= _SHORTEST_EXCERPT and (new := self._overlapping(word.text)):
            return new
        return _left(word.text, sure and "amount" in self.kinds and word.text.lstrip("-")[:1].isdigit())

    def _overlapping(self, text: str) -> str | None:
        """For the start of a hash, or a name that has an id in it."""
        for old, (new, kind) in self._words.items() if not text.isalpha() or text.islower() else ():
            if new and kind == "id" and len(old) >= _SHORTEST_EXCERPTED and (at := old.find(text)) >= 0:
                return new[at : at + len(text)]
            if new and is_distinctive(old) and old in text:
                first, _, last = text.partition(old)
                if not first[-1:].isalnum() and not last[:1].isalnum():
                    return f"{first}{new}{last}"
        return None

    def _moment(self, quoted: Moment, sure: bool) -> str:
        # Within one zone the latest reading stands, as two that were a second apart may not have been then.
        retold = {str(old.zone): quoted.retold(new) for old, new in self._moments if quoted.quotes(old)}
        steady = any(each and quoted.quotes(each) for each in self._steady.values())
        choices = {*retold.values(), *[quoted.text] * steady}
        if len(choices) == 1:
            return choices.pop()
        derived = any(quoted.may_stem_from(old, new) for old, new in self._moments)
        return _left(quoted.text, sure and (bool(choices) or derived))


def _as_moment(word: Word, clocks: Clocks) -> Moment | None:
    return Moment.read(word.text) if word.is_moment else Moment.of_epoch(word.text, clocks.then[0])


def _left(text: str, in_doubt: bool) -> str:
    if in_doubt:
        raise Unsure(text)
    return text
