"""Scenarios for one tool: explore it, draft requests, and prove them until there are enough."""

from collections.abc import Callable
from dataclasses import dataclass, field

from mcpbr_action.generate import drafting
from mcpbr_action.generate.drafts import Candidate, Draft, plain_words
from mcpbr_action.generate.outcome import Outcome, Tried
from mcpbr_action.generate.packs import Packs
from mcpbr_action.generate.proof import prove
from mcpbr_action.generate.workbench import Workbench
from mcpbr_action.record.server_info import Tool
from mcpbr_action.record.transcript import Transcript
from mcpbr_action.util.text import one_line, plural

ROUNDS = 2


@dataclass
class ScenarioWriter:
    bench: Workbench
    packs: Packs
    outcome: Outcome
    note: Callable[[Tried], None]
    per_tool: int
    trials: int
    _asked: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self._asked |= {plain_words(each.prompt) for each in self.packs.scenarios}

    async def cover(self, tool: Tool | None) -> None:
        """With no tool, the requests are those that need none."""
        explored = await self._explore(tool) if tool else Transcript()
        if explored is None:
            return
        tried: list[Tried] = []
        for _ in range(ROUNDS):
            for draft in await drafting.draft(self.bench, tool, explored, tried):
                tried.append(await self._try(draft, tool, explored))
                self.note(tried[-1])
                if sum(each.fate.kind == "kept" for each in tried) >= (self.per_tool if tool else 1):
                    return
        if tool and not tried:
            self.outcome.obstacles[tool.name] = "The model gave no readable draft."

    async def _explore(self, tool: Tool) -> Transcript | None:
        for number in range(1, ROUNDS + 1):
            explored = await drafting.explore(self.bench, tool, number)
            if explored.trial.outcome == "passed":
                return explored.transcript
        self.outcome.obstacles[tool.name] = f"Exploring it failed. {explored.trial.reason}"
        return None

    async def _try(self, draft: Draft, tool: Tool | None, explored: Transcript) -> Tried:
        candidate, name = Candidate(draft, tool, explored), tool.name if tool else ""
        scenario = candidate.scenario(self.packs.new_id(draft.id or name))
        if objection := candidate.objection(self.bench.tools, self._asked):
            return Tried(name, scenario, objection)
        # Only now, so that a request may come again with its checks put right.
        self._asked.add(plain_words(draft.request))
        fate = await prove(self.bench, candidate, scenario, self.trials)
        subject = f"Tests {one_line(name, 80)}." if tool else "Needs no tool."
        evidence = f"Passed {plural(self.trials, 'fresh trial')}." if fate.kind == "kept" else fate.detail
        description = f"Model-written. {subject} {evidence}"
        return Tried(name, {"id": scenario["id"], "description": description} | scenario, fate)
