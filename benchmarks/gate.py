"""How often the gate is wrong, on a simulated agent, through the product's own schedule and verdict.

Usage: python benchmarks/gate.py [--runs 1000] [--sizes 10 20 50 300]
"""

import argparse
import random
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime
from statistics import fmean

import anyio

from mcpbr_action.gate.totals import lift
from mcpbr_action.gate.verdict import conclude
from mcpbr_action.model.gateway import Budget
from mcpbr_action.record.base import Location
from mcpbr_action.record.run import Metadata, Run, TaskResult
from mcpbr_action.record.trial import Arm, Difference, Slot, Trial
from mcpbr_action.run.metadata import TRIALS_IN_A_REFERENCE
from mcpbr_action.run.plan import planned_slots
from mcpbr_action.run.schedule import Schedule

AGENTS = {"Beta(0.25, 0.25)": 0.25, "Beta(1, 1)": 1.0}
# For the lift: the server closes this share of the gap to a certain pass.
HELP = 0.3
PLACE = Location(path="mcpbr.yaml")
METADATA = Metadata(timestamp=datetime.now(UTC), version="simulated", config_location=PLACE)
CHANGED_RESULT = Difference(kind="result")

Chances = dict[Arm, Sequence[float]]


async def simulate(
    chances: Chances, trials: int, reference: Run | None, dice: random.Random, replayable: int = 0
) -> Run:
    """A run in which the server behaves as it did for the first `replayable` tasks."""
    tasks = [
        TaskResult(instance_id=str(n), fingerprint="same", location=PLACE) for n in range(len(chances["mcp"]))
    ]
    run = Run(metadata=METADATA, tasks=tasks)

    async def attempt(slot: Slot) -> tuple[Trial, None]:
        index = int(slot.task_id)
        if reference and index < replayable and not slot.confirming:
            return reference.tasks[index].served.trials[slot.number - 1].model_copy(
                update={"recorded": METADATA}
            ), None
        outcome = "passed" if dice.random() < chances[slot.arm][index] else "failed"
        cause = CHANGED_RESULT if replayable and not slot.confirming else None
        return Trial(**vars(slot), outcome=outcome, sample=str(dice.random()), difference=cause), None

    schedule = Schedule(run, attempt, 1, Budget(1), lambda count: None)
    await schedule.to_a_verdict(
        planned_slots(tasks, list(chances), trials), reference, anyio.lowlevel.checkpoint
    )
    return run


async def one_suite(shape: float, size: int, seed: int) -> dict[str, float]:
    dice = random.Random(f"{shape} {size} {seed}")
    chances = [dice.betavariate(shape, shape) for _ in range(size)]
    while max(chances) <= 0.9:
        chances = [dice.betavariate(shape, shape) for _ in range(size)]
    reference = await simulate({"mcp": chances}, TRIALS_IN_A_REFERENCE, None, dice)

    async def pull_request(changed: Sequence[float]) -> Run:
        return conclude(await simulate({"mcp": changed}, 1, reference, dice), reference, 0)

    unchanged = await pull_request(chances)
    victim = next(n for n, chance in enumerate(chances) if chance > 0.9)
    broken = await pull_request([0 if n == victim else chance for n, chance in enumerate(chances)])
    halved = await pull_request([chance / 2 for chance in chances])
    quarter_changed = await simulate({"mcp": chances}, 1, reference, dice, replayable=size - size // 4)
    untouched = await simulate({"mcp": chances}, 1, reference, dice, replayable=size)

    def against_mcpbr(run: Run) -> float:
        """A trial that goes live is charged in full. mcpbr runs each task in both arms."""
        return sum(not trial.recorded for trial in run.trials("mcp")) / (2 * size)

    first_trials = [
        (a.served.trials[0], b.served.trials[0])
        for a, b in zip(reference.tasks, unchanged.tasks, strict=True)
    ]
    return {
        "false alarms": unchanged.verdict != "pass",
        "one broken: found": str(victim) in broken.regressions,
        "all halved: found": halved.verdict == "fail",
        "lift covered": await lift_is_covered(shape, size, 1, dice),
        "lift covered, 3 trials": await lift_is_covered(shape, size, 3, dice),
        "mcpbr's false alarms": any(a.outcome == "passed" != b.outcome for a, b in first_trials),
        "spend: unchanged": against_mcpbr(untouched),
        "spend: a quarter changed": against_mcpbr(quarter_changed),
        "spend: a description changed": against_mcpbr(unchanged),
    }


async def lift_is_covered(shape: float, size: int, trials: int, dice: random.Random) -> bool:
    """The truth is the lift over all tasks like these, not only over those that were drawn."""
    bare = [dice.betavariate(shape, shape) for _ in range(size)]
    # All of the help goes to some tasks, which makes the differences as uneven as they can be.
    served = [1.0 if dice.random() < HELP else chance for chance in bare]
    found = lift((await simulate({"mcp": served, "baseline": bare}, trials, None, dice)).tasks)
    assert found
    return found.low <= 100 * HELP / 2 <= found.high


def measure(case: tuple[float, int, int]) -> dict[str, float]:
    return anyio.run(one_suite, *case)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10, 20, 50, 300])
    parser.add_argument("--processes", type=int)
    arguments = parser.parse_args()
    headed = False
    with ProcessPoolExecutor(arguments.processes) as pool:
        for agent, shape in AGENTS.items():
            for size in arguments.sizes:
                results = list(
                    pool.map(measure, [(shape, size, seed) for seed in range(arguments.runs)], chunksize=20)
                )
                means = {name: fmean(result[name] for result in results) for name in results[0]}
                if not headed:
                    print("| agent | tasks |", " | ".join(means), f"|\n|{'---|' * (len(means) + 2)}")
                    headed = True
                cells = [
                    f"{mean:.2f}" if name.startswith("spend") else f"{mean:.1%}"
                    for name, mean in means.items()
                ]
                print(f"| {agent} | {size} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
