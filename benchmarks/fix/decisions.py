"""How often does `fix` prove what it should not, and what it should?

Usage: python -m benchmarks.fix.decisions [--runs 200] [--sizes 20 40 60]

A simulated agent plays the trials that the product's own code asks for. Five candidates are tried each time.
The cells give how often one was proven, and `Trials` is the mean for the last of them.
"""

import argparse
import itertools

from tests.support.fix_simulation import Setting, gaining, losing, reshuffling, simulate, useless

REWRITES = {
    "Useless": {"effects": (useless,) * 5},
    "Reshuffling": {"effects": (reshuffling,) * 5},
    "Useless, after an outage": {"effects": (useless,) * 5, "outage": 100},
    "One gains 25 points": {"effects": (gaining, *(useless,) * 4)},
}
HARMFUL = {
    "Gains, and breaks a neighbour": {"effects": (gaining,) * 5, "neighbour_falls_to": 0.0},
    "Gains, and halves a neighbour": {"effects": (gaining,) * 5, "neighbour_falls_to": 0.475},
}
SHORTER = {
    "Shorter, and loses 10 points": {"effects": (losing,) * 5, "shorter": True},
    "Shorter, and as good": {"effects": (useless,) * 5, "shorter": True},
}
TABLES = [(REWRITES, [(0.25, 0.25), (1, 1)]), (HARMFUL, [(1, 1)]), (SHORTER, [(0.9, 0.1)])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--sizes", type=int, nargs="+", default=[20, 40, 60])
    given = parser.parse_args()
    for columns, shapes in TABLES:
        heads = ["Agent", "Scenarios", *columns, "Trials"]
        print(f"\n| {' | '.join(heads)} |\n{'|---' * len(heads)}|")
        for shape, size in itertools.product(shapes, given.sizes):
            settings = (Setting(scenarios=size, shape=shape, **how) for how in columns.values())
            row = [simulate(setting, given.runs) for setting in settings]
            proven = " | ".join(f"{cell['proven']:.1%}" for cell in row)
            print(f"| Beta{shape} | {size} | {proven} | {row[-1]['trials']:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
