"""Calls on one server whose state carries over from each to the next, and what they have shown."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from mcpbr_action.checks.observations import Exchange
from mcpbr_action.checks.probe.arguments import Folders, good_arguments
from mcpbr_action.checks.sweep.session import Attempt, Session, Spent
from mcpbr_action.checks.sweep.state.results import Result, marker
from mcpbr_action.checks.sweep.state.things import Things
from mcpbr_action.checks.sweep.state.tools import LocalTool
from mcpbr_action.util.json_data import Json, digest

_MOST_CALLS = 2_500
_SLOW_SECONDS = 3


@dataclass
class Shown:
    """About one tool."""

    success: Attempt | None = None
    """The first of those with the most items."""
    items: int = -1
    effects: dict[str, bool] = field(default_factory=dict)
    promises: dict[str, bool] = field(default_factory=dict)
    broken: dict[str, list[Exchange]] = field(default_factory=dict)
    """By promise, the calls that show it plainly broken."""
    unusual: list[Exchange] = field(default_factory=list)
    """A result that holds awkward text, or a crash."""


class Calls:
    def __init__(
        self, session: Session, tools: list[LocalTool], folders: Folders, given: dict[str, Json]
    ) -> None:
        self.session = session
        self.tools = tools
        self.folders = folders
        self.things = Things()
        self.shown = {tool.name: Shown() for tool in tools}
        self._given = given
        self._left = _MOST_CALLS
        self._markers = 0
        self._dropped: set[str] = set()

    def marker(self) -> str:
        self._markers += 1
        return marker(self._markers)

    def plain_arguments(self, tool: LocalTool) -> list[Json]:
        """What the user gave, and then what the schema suggests."""
        guesses = good_arguments(tool.definition, self.folders.workdir, self.folders.roots)
        return [self._given[tool.name], *guesses] if self._given.get(tool.name) else guesses

    async def call(self, tool: LocalTool, arguments: Json) -> Result:
        """Raises Spent and Broke. A tool that is slow, or sends a request after all, is not called again."""
        if tool.name in self._dropped:
            return Result(Exchange(method="tools/call", outcome="silence"))
        if not self._left:
            raise Spent(f"the checks of state end after {_MOST_CALLS:,} calls")
        self._left -= 1
        attempt = await self.session.call(tool.name, self.folders.portable(arguments))
        if attempt.ending in ("crash", "hang"):
            raise Broke(tool.name, attempt)
        result = Result(attempt.exchange)
        if attempt.count or attempt.exchange.seconds > self.session.patience(_SLOW_SECONDS):
            self._dropped.add(tool.name)
        elif result.worked and len(result.items) > (shown := self.shown[tool.name]).items:
            shown.success, shown.items = attempt, len(result.items)
        return result

    async def first_to_work(
        self, tool: LocalTool, tries: Iterator[Json], most: int = 6
    ) -> tuple[Json, Result] | None:
        distinct = {digest(each): each for each in islice(tries, 4 * most)}
        for arguments in islice(distinct.values(), most):
            if (result := await self.call(tool, arguments)).worked:
                return arguments, result
        return None

    def promise(self, tool: LocalTool, words: str, held: bool | None, *proof: Result) -> None:
        """None leaves it out. With `proof`, a broken one is a finding even with nothing to compare."""
        if held is not None and tool.name not in self._dropped:
            self.shown[tool.name].promises[words] = held
            if proof and not held:
                self.shown[tool.name].broken[words] = [each.exchange for each in proof]

    def effect(self, tool: LocalTool, argument: str, had: bool | None) -> None:
        if had is not None and tool.name not in self._dropped:
            self.shown[tool.name].effects[argument] = had


class Broke(Exception):
    """A tool crashed or hung, and took the state with it."""

    def __init__(self, tool: str, attempt: Attempt) -> None:
        self.tool = tool
        self.attempt = attempt
