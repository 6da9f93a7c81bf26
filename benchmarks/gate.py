"""How often the gate is wrong, and what it spends, through the product's own schedule and verdict.

Usage: python benchmarks/gate.py [--runs 1000] [--sizes 10 20 50 300] [--scenarios]
"""

import argparse
import random
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import anyio

sys.path.insert(0, str(Path(__file__).parents[1]))

from mcpbr_action.gate.open_questions import is_partial
from mcpbr_action.gate.totals import lift
from mcpbr_action.run.metadata import TRIALS_IN_A_REFERENCE
from tests.support.simulation import THROWS, WRONG, Commit, World, live_trials

AGENTS = {"Beta(0.25, 0.25)": 0.25, "Beta(1, 1)": 1.0}
COUNTED_FROM = 0.5
"""A task is broken only if its pass chance is at least this."""
# For the lift: the server closes this share of the gap to a certain pass.
HELP = 0.3
MAIN = Commit()
DESCRIBED = replace(MAIN, name="change", description=1)

Figures = dict[str, dict[str, float]]
"""By table, and then by column."""


async def one_suite(shape: float, size: int, seed: int, scenarios: bool) -> Figures:
    dice = random.Random(f"{shape} {size} {seed}")
    chances = {"": 0.0}
    while max(chances.values()) < COUNTED_FROM:
        chances = {str(number): dice.betavariate(shape, shape) for number in range(size)}
    world = World(chances, dice, scenarios=scenarios)
    reference, single = await world.run(MAIN, trials=TRIALS_IN_A_REFERENCE), await world.run(MAIN)
    setups = {
        "reference and base": {"reference": reference, "base": MAIN},
        "base only": {"base": MAIN},
        "reference only": {"reference": reference},
        "one-trial reference only": {"reference": single},
    }
    usual = setups["reference and base"]
    victim = next(task for task, chance in chances.items() if chance >= COUNTED_FROM)
    reworded = MAIN.returning(dict.fromkeys(chances, "reworded"))

    described = {name: await world.run(DESCRIBED, **setup) for name, setup in setups.items()}
    broken = {
        name: await world.run(MAIN.returning({victim: WRONG}), **setup) for name, setup in setups.items()
    }
    harmless = await world.run(reworded, **usual)
    quarter = await world.run(MAIN.returning(dict.fromkeys(list(chances)[: size // 4], "reworded")), **usual)
    throwing = await world.run(MAIN.returning({victim: THROWS}), **usual)
    halved = await world.run(replace(DESCRIBED, skill=0.5), **usual)
    firsts = zip(reference.tasks, described["reference only"].tasks, strict=True)
    spending = {
        "nothing": await world.run(MAIN, **usual),
        "a result in a quarter": quarter,
        "a description": described["reference and base"],
        "a description, with no reference": described["base only"],
    }
    return {
        "False alarms": {name: run.verdict != "pass" for name, run in described.items()}
        | {
            "every result reworded": harmless.verdict != "pass",
            "partial": is_partial(described["reference and base"]),
            "mcpbr": any(
                a.served.trials[0].outcome == "passed" != b.served.trials[0].outcome for a, b in firsts
            ),
        },
        "Found": {name: victim in run.regressions for name, run in broken.items()}
        | {"its call throws": victim in throwing.regressions, "all halved": halved.verdict == "fail"},
        # A trial that goes live is charged in full. mcpbr runs each task in both arms.
        "Spend": {name: live_trials(run) / (2 * size) for name, run in spending.items()}
        | {"trials to confirm one break": live_trials(broken["reference and base"])},
        "Lift covered": {
            f"{count} a task": await lift_is_covered(shape, size, count, dice) for count in (1, 3)
        },
    }


async def lift_is_covered(shape: float, size: int, trials: int, dice: random.Random) -> bool:
    """The truth is the lift over all tasks like these, not only over those that were drawn."""
    bare = {str(number): dice.betavariate(shape, shape) for number in range(size)}
    # All of the help goes to some tasks, which makes the differences as uneven as they can be.
    served = {task: 1.0 if dice.random() < HELP else chance for task, chance in bare.items()}
    run, without = [await World(chances, dice).run(MAIN, trials=trials) for chances in (served, bare)]
    for task, other in zip(run.tasks, without.tasks, strict=True):
        task.baseline = other.mcp
    found = lift(run.tasks)
    assert found
    return found.low <= 100 * HELP / 2 <= found.high


def measure(case: tuple[float, int, int, bool]) -> Figures:
    return anyio.run(one_suite, *case)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10, 20, 50, 300])
    parser.add_argument("--scenarios", action="store_true", help="in place of a benchmark's tasks")
    parser.add_argument("--processes", type=int)
    arguments = parser.parse_args()
    tables: dict[str, list[str]] = {}
    with ProcessPoolExecutor(arguments.processes) as pool:
        for agent, shape in AGENTS.items():
            for size in arguments.sizes:
                cases = [(shape, size, seed, arguments.scenarios) for seed in range(arguments.runs)]
                results = list(pool.map(measure, cases, chunksize=10))
                for title, columns in results[0].items():
                    means = [fmean(result[title][name] for result in results) for name in columns]
                    cells = [f"{mean:.2f}" if title == "Spend" else f"{mean:.1%}" for mean in means]
                    heading = [
                        f"| agent | tasks | {' | '.join(columns)} |",
                        f"|{'---|' * (len(columns) + 2)}",
                    ]
                    tables.setdefault(title, heading).append(f"| {agent} | {size} | {' | '.join(cells)} |")
    for title, lines in tables.items():
        print(title, "", *lines, "", sep="\n")


if __name__ == "__main__":
    main()
