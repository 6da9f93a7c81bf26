"""What each model call cost. It is written down before the call is made, so that no kill loses it."""

import os
from contextlib import suppress
from pathlib import Path
from statistics import fmean

from pydantic import NonNegativeFloat, ValidationError

from mcpbr_action.record.base import Record
from mcpbr_action.util.errors import RunAborted
from mcpbr_action.util.files import replace_file


class Entry(Record):
    """One line of the file. A later line about the same call replaces it."""

    call: str
    usd: NonNegativeFloat = 0.0
    """For the tokens that the API has reported or sent."""
    held: NonNegativeFloat = 0.0
    """Until the API has ended the call: the most that it can cost."""
    guessed: bool = False
    """The model's price is unknown."""

    @property
    def at_most(self) -> float:
        return max(self.usd, self.held)

    @property
    def line(self) -> bytes:
        return f"{self.model_dump_json(exclude_defaults=True)}\n".encode()


class Ledger:
    """In memory alone, until it is given a file."""

    def __init__(self) -> None:
        self.at_most = 0.0
        """The total, with every unfinished call at its worst case."""
        self._entries: dict[str, Entry] = {}
        self._earlier: list[str] = []
        self._file: Path | None = None

    @property
    def unfinished(self) -> list[Entry]:
        return [entry for entry in self._entries.values() if entry.held]

    @property
    def guessed(self) -> bool:
        return any(entry.guessed and entry.at_most for entry in self._entries.values())

    @property
    def total(self) -> float:
        """The API never says what an unfinished call cost, so that counts as an average one at least."""
        billed = [entry.usd for entry in self._entries.values() if entry.usd and not entry.held]
        average = fmean(billed) if billed else 0.0
        return sum(billed) + sum(max(entry.usd, min(average, entry.held)) for entry in self.unfinished)

    def write(self, entry: Entry) -> None:
        """Raises RunAborted if the file cannot take it. The entry counts all the same."""
        self._enter(entry)
        if self._file is None:
            return
        try:
            with open(self._file, "ab", opener=_never_a_link) as file:
                file.write(entry.line)
        except OSError as error:
            raise RunAborted(
                f"Cannot write {self._file}: {error.strerror}. Make room, and go on with --resume."
            ) from None

    def take_in(self, earlier: list[Entry]) -> None:
        """Count the calls of earlier attempts at this run."""
        for entry in earlier:
            self._enter(entry)
        self._earlier = [entry.call for entry in earlier]

    def forget_earlier(self) -> None:
        """They turned out to be another run's."""
        while self._earlier:
            self.at_most -= self._entries.pop(self._earlier.pop()).at_most

    def keep_in(self, file: Path) -> None:
        """Write all that is known to `file`, and every later entry as it comes."""
        replace_file(file, b"".join(entry.line for entry in self._entries.values()), RunAborted)
        self._file = file

    def _enter(self, entry: Entry) -> None:
        before = self._entries.get(entry.call)
        self.at_most += entry.at_most - (before.at_most if before else 0)
        self._entries[entry.call] = entry


def parse_entries(content: bytes) -> list[Entry]:
    """The last word on each call. A line that a kill cut short leaves the one before it standing."""
    entries = {}
    for line in content.splitlines():
        with suppress(ValidationError):
            entry = Entry.model_validate_json(line)
            entries[entry.call] = entry
    return list(entries.values())


def _never_a_link(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW, 0o666)
