"""What became of each draft and each tool, and how that is told."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Literal

from mcpbr_action.util.json_data import Json, compact_json
from mcpbr_action.util.text import first_few, one_line, plural

_MOST_NAMED = 15


class Drop(Enum):
    NAMES_A_TOOL = "gives away a tool's name"
    HOLDS_THE_ANSWER = "gives away its answer"
    CHECKS_NOTHING = "checks nothing"
    UNGROUNDED = "expects what no tool returned"
    UNUSABLE = "cannot be used as it is written"
    REPEATS = "repeats another request"
    TRIVIAL = "can be answered without the server"
    WRONG = "expects what a fresh agent did not find"
    UNANSWERABLE = "cannot be done, even by an agent that is told the tool"
    OTHER_TOOL = "can be done with another tool"
    WRITES = "leads an agent to a tool that may write"
    BLIND = "passes with its tool broken"
    REFUSED = "fails with the arguments that were found"
    UNSTEADY = "does not get the same result twice"
    UNSCORED = "had a trial with no score"


@dataclass(frozen=True)
class Fate:
    kind: Literal["kept", "set apart"] | Drop
    detail: str = ""

    def __str__(self) -> str:
        head = f"dropped, as it {self.kind.value}" if isinstance(self.kind, Drop) else self.kind
        return f"{head}. {one_line(self.detail, 300)}".rstrip()


KEPT = Fate("kept")


@dataclass(frozen=True)
class Tried:
    tool: str
    """Empty for a request that needs none."""
    entry: Json
    """As a pack would hold it."""
    fate: Fate


@dataclass
class Outcome:
    noun: Literal["scenario", "call"]
    wanted: list[str] = field(default_factory=list)
    withheld: list[str] = field(default_factory=list)
    """Those of `wanted` that may not be called."""
    tried: list[Tried] = field(default_factory=list)
    obstacles: dict[str, str] = field(default_factory=dict)
    """By tool, why nothing was drafted for it."""

    def having(self, kind: str) -> list[Tried]:
        """Scenarios are in the server's order, whichever was finished first. Calls stay in their own."""
        order = {tool: index for index, tool in enumerate(self.wanted) if self.noun == "scenario"}
        found = (each for each in self.tried if each.fate.kind == kind)
        return sorted(found, key=lambda each: order.get(each.tool, len(order)))

    def lines(self) -> Iterator[str]:
        kept = self.having("kept")
        reached = {each.tool for each in kept} - {""}
        covered = f"{len(reached)} of {plural(len(self.wanted), 'tool')}"
        yield f"Kept {plural(len(kept), self.noun)}, for {covered}."
        if drops := Counter(each.fate.kind for each in self.tried if isinstance(each.fate.kind, Drop)):
            yield f"Dropped {plural(drops.total(), 'draft')}:"
            yield from (f"  {count:3}  {why.value}" for why, count in drops.most_common())
        if apart := self.having("set apart"):
            yield f"Set apart {len(apart)} that a fresh agent could not do, which may show a fault:"
            yield from (f"  {each.entry['id']}: {one_line(each.fate.detail, 300)}" for each in apart)
        if missed := [tool for tool in self.wanted if tool not in reached and tool not in self.withheld]:
            yield f"Nothing was kept for {_listed(missed)}."
            obstacles = [tool for tool in missed if tool in self.obstacles][:_MOST_NAMED]
            yield from (f"  {one_line(tool, 80)}: {one_line(self.obstacles[tool])}" for tool in obstacles)
        if self.withheld:
            yield (
                f"Left out, as they may write or show secrets: {_listed(self.withheld)}. To include them, "
                "cut the server off with `upstream: stand-in` or `network: none` under `mcp_server`."
            )

    def dropped(self) -> str:
        return "".join(
            f"{each.entry['id']}: {each.fate}\n  {one_line(compact_json(each.entry), 3000)}\n"
            for each in self.tried
            if isinstance(each.fate.kind, Drop)
        )


def _listed(tools: Sequence[str]) -> str:
    return first_few([f"`{one_line(tool, 80)}`" for tool in tools], _MOST_NAMED)
