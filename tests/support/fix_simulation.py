"""`fix` with a simulated agent. The product's own code splits the scenarios, asks for trials and decides."""

import random
from collections import Counter
from dataclasses import dataclass

import anyio

from mcpbr_action.fix.aim import Observed, aim_at
from mcpbr_action.fix.proof import Proof
from mcpbr_action.fix.result import Candidate, FixResult
from mcpbr_action.fix.wording import Edit
from mcpbr_action.record.base import Location
from mcpbr_action.record.trial import Trial
from mcpbr_action.tasks.task import Task

TOOLS = ["target", "first", "second", "third", "fourth"]
_TEXT = "word " * 60


def useless(chance, draw, rng):
    return chance


def reshuffling(chance, draw, rng):
    """It helps some requests and harms others, and on average does nothing."""
    return draw() if rng.random() < 0.5 else chance


def gaining(chance, draw, rng):
    """It mends half of the scenarios. They pass half the time at first, so that is 25 points."""
    return 1.0 if rng.random() < 0.5 else chance


def losing(chance, draw, rng):
    """A ninth of the scenarios never pass. If they passed nine times in ten, that is 10 points."""
    return 0.0 if rng.random() < 1 / 9 else chance


@dataclass(frozen=True)
class Setting:
    effects: tuple
    """One for each candidate. They are tried in a random order."""
    scenarios: int
    """Of the tool. Each of four other tools has three."""
    shape: tuple[float, float] = (0.25, 0.25)
    """Of the Beta distribution from which a scenario's pass chance is drawn."""
    trials: int = 3
    shorter: bool = False
    neighbour_falls_to: float | None = None
    """One scenario of another tool passes 95% of the time, and with any candidate this often."""
    outage: int = 0
    """So many trials fail at first, whatever their wording."""


async def once(setting, rng):
    def draw():
        return rng.betavariate(*setting.shape)

    tools = {f"own-{n}": "target" for n in range(setting.scenarios)}
    tools |= {f"{tool}-{n}": tool for tool in TOOLS[1:] for n in range(3)}
    present = {name: draw() for name in tools}
    harm = {} if setting.neighbour_falls_to is None else {"first-0": setting.neighbour_falls_to}
    present |= dict.fromkeys(harm, 0.95)
    chances, candidates = {"": present}, []
    for number, effect in enumerate(rng.sample(setting.effects, len(setting.effects))):
        text = f"{'word' if setting.shorter else _TEXT} {number}"
        own = {name: effect(present[name], draw, rng) for name, tool in tools.items() if tool == "target"}
        chances[text] = present | own | harm
        candidates.append(Candidate(edits=[Edit(tool="target", before=_TEXT, after=text)]))
    played = 0

    async def play(attempts):
        nonlocal played
        down = max(setting.outage - played, 0)
        played += len(attempts)
        return [
            index >= down and rng.random() < chances[edits[0].after if edits else ""][name]
            for index, (name, edits) in enumerate(attempts)
        ]

    observed = [observed_once(name, tool, rng.random() < present[name]) for name, tool in tools.items()]
    aim = aim_at("target", observed, [], TOOLS)
    await Proof(play, aim.tool, aim.held_out, aim.neighbours, setting.trials).try_all(candidates)
    return FixResult(candidates=candidates, trials=played + len(observed))


def observed_once(name, tool, passed):
    trial = Trial(task_id=name, arm="control", number=1, outcome="passed" if passed else "failed")
    return Observed(Task(name, name, None, "", Location(path="")), [tool], [trial])


def simulate(setting, runs, seed=0):
    """The share of each verdict, and the mean number of trials."""

    async def all_runs():
        return [await once(setting, random.Random(f"{seed} {run}")) for run in range(runs)]

    results = anyio.run(all_runs)
    counts = Counter(result.verdict for result in results)
    shares = {verdict: counts[verdict] / runs for verdict in ("proven", "not proven", "worse")}
    return shares | {"trials": sum(result.trials for result in results) / runs}
