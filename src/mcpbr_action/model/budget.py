"""The cap on a run's spend: no call starts unless its worst case fits."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import anyio

from mcpbr_action.model.backend import Transient
from mcpbr_action.model.ledger import Entry, Ledger
from mcpbr_action.util.errors import BudgetSpent, McpbrError, RunAborted
from mcpbr_action.util.text import plural

# A reply's cost is written down again each time that it has grown by this many USD.
_STEP = 0.005


class Hold:
    """The money set aside for one call, and what the call has cost so far."""

    def __init__(self, ledger: Ledger, granted: float, guessed: bool) -> None:
        self.granted = granted
        self.usd = 0.0
        self._ledger = ledger
        self._written = Entry(call=uuid.uuid4().hex[:12], held=granted, guessed=guessed)

    def open(self) -> None:
        self._ledger.write(self._written)

    def has_cost(self, usd: float) -> None:
        self.usd = usd
        if usd and (not self._written.usd or usd - self._written.usd >= _STEP):
            self.write(held=self.granted)

    def write(self, held: float) -> None:
        self._written = self._written.model_copy(update={"usd": self.usd, "held": held})
        # The worst case is on file already, and a reply that is paid for should not be lost to a full disk.
        with suppress(RunAborted):
            self._ledger.write(self._written)


class Budget:
    def __init__(self, limit: float) -> None:
        self.limit = limit
        self.ledger = Ledger()
        self._holds: list[Hold] = []
        self._released = anyio.Event()

    @property
    def spent(self) -> float:
        return self.ledger.total

    @property
    def left(self) -> float:
        """Before the calls that are under way."""
        return self._free + sum(hold.granted for hold in self._holds)

    @property
    def _free(self) -> float:
        return self.limit - self.ledger.at_most

    async def wait_for_room(self, most: float) -> None:
        """Near the limit, calls go one at a time."""
        while self._holds and most > self._free:
            await self._released.wait()

    @contextmanager
    def hold(self, least: float, most: float, *, guessed: bool) -> Iterator[Hold]:
        """Set aside `most` for one call, or what is left. If we cut the call off, it stays set aside."""
        if least > self._free:
            raise self.exhausted("is spent")
        hold, ended = Hold(self.ledger, min(most, self._free), guessed), False
        self._holds.append(hold)
        try:
            hold.open()
            yield hold
            ended = True
        except McpbrError as failure:
            ended = not (isinstance(failure, Transient) and failure.cut_off)
            raise
        finally:
            hold.write(held=0.0 if ended else hold.granted)
            self._holds.remove(hold)
            self._released.set()
            self._released = anyio.Event()

    def exhausted(self, how: str) -> BudgetSpent:
        advice = f"The budget of ${round(self.limit, 4):g} {how}; raise `budget`, or run fewer tasks."
        return BudgetSpent(" ".join([advice, *self.notes()]))

    def notes(self) -> list[str]:
        """What the reader of the total should know, once no call is under way."""
        if not (cut_off := self.ledger.unfinished):
            return []
        return [
            f"The spend includes an estimate for {plural(len(cut_off), 'model call')} cut off midway. "
            f"The budget counts the worst case, ${sum(entry.at_most for entry in cut_off):,.2f}."
        ]
