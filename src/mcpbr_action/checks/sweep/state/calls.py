"""Calls on one server whose state carries over from each to the next, and what they have shown."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from mcpbr_action.checks.observations import Exchange
from mcpbr_action.checks.probe.arguments import Folders, good_arguments
from mcpbr_action.checks.sweep.session import Attempt, Session, Spent
from mcpbr_action.checks.sweep.state.refusals import unless_declined
from mcpbr_action.checks.sweep.state.results import MARKER, Result, marker
from mcpbr_action.checks.sweep.state.things import Things
from mcpbr_action.checks.sweep.state.tools import LocalTool
from mcpbr_action.util.json_data import Json, digest
from mcpbr_action.util.text import map_text

_MOST_CALLS = 2_500
_SLOW_SECONDS = 3


@dataclass
class Shown:
    """About one tool, or one of its operations."""

    success: Attempt | None = None
    """The first of those with the most items."""
    items: int = -1
    effects: dict[str, bool] = field(default_factory=dict)
    promises: dict[str, bool] = field(default_factory=dict)
    broken: dict[str, list[Exchange]] = field(default_factory=dict)
    """By promise, the calls that show it plainly broken."""
    unusual: list[Exchange] = field(default_factory=list)
    """A result that holds awkward text, or a crash."""
    answers: dict[str, str] = field(default_factory=dict)
    """By a few words about the call."""


class Calls:
    def __init__(
        self,
        session: Session,
        tools: list[LocalTool],
        folders: Folders,
        given: dict[str, Json],
        names: set[str],
    ) -> None:
        """`names` are those of all the server's tools."""
        self.names = names
        self.session = session
        self.tools = tools
        self.folders = folders
        self.things = Things()
        self.shown = {tool: Shown() for tool in tools}
        self.readers: dict[LocalTool, list[LocalTool]] = {}
        """By a tool that creates, those that show what it made."""
        self._given = given
        self._left = _MOST_CALLS
        self._markers = 0
        self._failures: dict[LocalTool, list[Result]] = {}
        self._dropped: set[LocalTool] = set()

    def marker(self) -> str:
        self._markers += 1
        return marker(self._markers)

    def renewed(self, value: Any, markers: set[str]) -> Any:
        """A copy with new markers in place of these."""
        new = {each: self.marker() for each in sorted(markers)}
        return map_text(value, lambda text: MARKER.sub(lambda found: new.get(found[0], found[0]), text))

    def plain_arguments(self, tool: LocalTool) -> list[Json]:
        """What the user gave, and then what the schema suggests."""
        guesses = good_arguments(tool.definition, self.folders.workdir, self.folders.roots)
        return [self._given[tool.name], *guesses] if self._given.get(tool.name) else guesses

    async def call(self, tool: LocalTool, arguments: Json, *, typical: bool = True) -> Result:
        """Raises Spent and Broke. A tool that is slow, or sends a request after all, is not called again.

        Only a `typical` call may stand for the tool.
        """
        if tool in self._dropped:
            return Result(Exchange(method="tools/call", outcome="silence"))
        if not self._left:
            raise Spent(f"the checks of state end after {_MOST_CALLS:,} calls")
        self._left -= 1
        if tool.operation:
            picker, _, value = tool.operation.partition("=")
            arguments = arguments | {picker: value}
        attempt = await self.session.call(tool.name, self.folders.portable(arguments))
        if attempt.ending in ("crash", "hang"):
            raise Broke(tool, attempt)
        result = Result(attempt.exchange)
        if attempt.count or attempt.exchange.seconds > self.session.patience(_SLOW_SECONDS):
            self._dropped.add(tool)
        elif typical and result.worked and len(result.items) > (shown := self.shown[tool]).items:
            shown.success, shown.items = attempt, len(result.items)
        return result

    async def first_to_work(
        self, tool: LocalTool, tries: Iterator[Json], most: int = 6
    ) -> tuple[Json, Result] | None:
        distinct = {digest(each): each for each in islice(tries, 4 * most)}
        self._failures[tool] = []
        for arguments in islice(distinct.values(), most):
            if (result := await self.call(tool, arguments)).worked:
                return arguments, result
            self._failures[tool].append(result)
        return None

    def lost_the_thing(self, tool: LocalTool) -> bool:
        """Whether its last `first_to_work`, which named a thing that is there, failed for no good reason."""
        return any(unless_declined(each, is_there=True) is False for each in self._failures.get(tool, ())[:1])

    def promise(self, tool: LocalTool, words: str, held: bool | None, *proof: Result) -> None:
        """None leaves it out. With `proof`, a broken one is a finding even with nothing to compare."""
        if held is not None and tool not in self._dropped:
            self.shown[tool].promises[words] = held
            if proof and not held:
                self.shown[tool].broken[words] = [each.exchange for each in proof]

    def always(self, tool: LocalTool, words: str, held: bool | None, *proof: Result) -> None:
        """A promise that one call can break for all."""
        if self.shown[tool].promises.get(words, True):
            self.promise(tool, words, held, *proof)

    def effect(self, tool: LocalTool, argument: str, had: bool | None) -> None:
        if had is not None and tool not in self._dropped:
            self.shown[tool].effects[argument] = had


class Broke(Exception):
    """A tool crashed or hung, and took the state with it."""

    def __init__(self, tool: LocalTool, attempt: Attempt) -> None:
        self.tool = tool
        self.attempt = attempt
