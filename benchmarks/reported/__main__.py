"""Runs `mcpbr-action check` on twins of public bug reports and of harmless changes, and counts the outcomes.

Exit status: 0 if every twin got a verdict, else 1.
"""

import argparse
import sys
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.reported.running import Twin, cases_in, own_twins, run

_VERDICTS = ("failed", "shown", "missed", "error")


def _arguments() -> tuple[argparse.Namespace, list[Twin]]:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.reported", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="twins, or a kind: bug, harmless or case")
    parser.add_argument("--set", choices=["tuned", "held-out"], help="only the twins of this set")
    parser.add_argument("--local", action="store_true", help="no seal, and only twins that send no request")
    parser.add_argument("--jobs", type=int, default=1, help="how many twins run at once")
    parser.add_argument("--cases", type=Path, metavar="FOLDER", help="more twins: cases.json and server.py")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep each twin's records and output")
    arguments = parser.parse_args()
    twins = [twin for twin in own_twins() if arguments.set in (None, twin.set)]
    twins += cases_in(arguments.cases) if arguments.cases else []
    names = set(arguments.names)
    if unknown := names - {label for twin in twins for label in (twin.name, twin.kind)}:
        parser.error(f"no such twin: {', '.join(sorted(unknown))}")
    chosen = [twin for twin in twins if not names or names & {twin.name, twin.kind}]
    runnable = [twin for twin in chosen if not (arguments.local and twin.network)]
    if len(runnable) < len(chosen):
        print(f"Left out, because they need the seal: {len(chosen) - len(runnable)} of {len(chosen)}.")
    return arguments, runnable


def main() -> int:
    arguments, twins = _arguments()
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    unsound: Counter[str] = Counter()
    print(f"{'twin':33}{'set':10}{'kind':10}{'sound exit':12}{'outcome':9}why")
    with ThreadPoolExecutor(arguments.jobs) as pool:
        outcomes = pool.map(partial(run, sealed=not arguments.local, keep=arguments.keep), twins)
        for twin, outcome in zip(twins, outcomes, strict=True):
            group = f"{twin.set}, {twin.kind}"
            totals[group][outcome.verdict] += 1
            unsound[group] += outcome.sound_exit != 0
            row = f"{twin.name:33}{twin.set:10}{twin.kind:10}{outcome.sound_exit!s:12}{outcome.verdict:9}"
            print(row + ", ".join(outcome.reasons), flush=True)
    print()
    for group, count in totals.items():
        verdicts = ", ".join(f"{count[verdict]} {verdict}" for verdict in _VERDICTS)
        print(f"{group}: of {count.total()}, {verdicts}; the sound form did not pass in {unsound[group]}")
    return int(any(count["error"] for count in totals.values()))


if __name__ == "__main__":
    sys.exit(main())
