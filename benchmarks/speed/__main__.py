"""Times the product beside mcpbr 0.14.0 and beside the floor, and prints the table of docs/speed.md.

Exit status: 0 if every target that was measured is met, else 1.
"""

import argparse
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from benchmarks.speed import beside_mcpbr, scale, shipping
from benchmarks.speed.measuring import ROOT, minimal_environment, say
from benchmarks.speed.profile import profile
from benchmarks.speed.rig import Rig

WITH_THE_RIG = {"live": beside_mcpbr.live, "replayed": beside_mcpbr.replayed, "help": beside_mcpbr.help_text}
ALONE = {
    "action": shipping.action,
    "keyless": shipping.keyless,
    "image": shipping.image_size,
    "memory": scale.memory,
    "growth": scale.growth,
}
TABLE = [*WITH_THE_RIG, *ALONE]
OTHERS = ["checks", "gate", "replay", "report_page", "hosted", "commands"]


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="benchmarks/run", description=__doc__)
    names = f"rows ({', '.join(TABLE)}; by default all) or other benchmarks (profile, {', '.join(OTHERS)})"
    parser.add_argument("names", nargs="*", metavar="NAME", help=names)
    parser.add_argument(
        "--rig", type=Path, default=os.environ.get("MCPBR_RIG"), help="runs mcpbr offline [MCPBR_RIG]"
    )
    parser.add_argument("--no-peer", action="store_true", help="leave out mcpbr's own runs, which are slow")
    parser.add_argument("--work", type=Path, required=True, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    arguments.names = arguments.names or TABLE
    if unknown := set(arguments.names) - {*TABLE, *OTHERS, "profile"}:
        parser.error(f"there is no benchmark `{unknown.pop()}`; name {names}.")
    with_the_rig = [name for name in arguments.names if name in (*WITH_THE_RIG, "profile")]
    if with_the_rig and not (arguments.rig and (arguments.rig / "run.sh").is_file()):
        parser.error(f"the rig is needed for {', '.join(with_the_rig)}; give its folder with --rig.")
    return arguments


def _machine() -> str:
    chip = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or [platform.machine()]
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    engine = subprocess.check_output(["docker", "version", "--format={{.Server.Version}}"], text=True).strip()
    cores = len(os.sched_getaffinity(0))
    return f"{cores} cores ({chip[0]}), {memory:.0f} GB, Docker {engine}, Python {platform.python_version()}"


def _table(names: list[str], rig: Rig, with_peer: bool) -> bool:
    rows = {name: partial(row, rig, with_peer=with_peer) for name, row in WITH_THE_RIG.items()} | ALONE
    began, load, measured = time.monotonic(), os.getloadavg()[0], []
    with tempfile.TemporaryDirectory(prefix="mcpbr-speed-") as scratch:
        try:
            for name in names:
                for row in rows[name](Path(scratch)):
                    say(str(row))
                    measured.append(row)
        finally:
            print("| Measure | Ours | Against | Result | Target | |\n|---|---|---|---|---|---|")
            print(*measured, sep="\n")
    minutes = (time.monotonic() - began) / 60
    print(f"\nOne run of {minutes:.0f} minutes on {_machine()}. Load before it: {load:.1f}.", flush=True)
    return all(row.met is not False for row in measured)


def main() -> int:
    arguments, good = _arguments(), True
    arguments.work.mkdir(parents=True, exist_ok=True)
    rig = Rig((arguments.rig or Path()).resolve(), arguments.work)
    if names := [name for name in arguments.names if name in TABLE]:
        good = _table(names, rig, not arguments.no_peer)
    if "profile" in arguments.names:
        with tempfile.TemporaryDirectory(prefix="mcpbr-speed-") as scratch:
            profile(rig, Path(scratch))
    for name in (name for name in arguments.names if name in OTHERS):
        module = "benchmarks.speed.commands" if name == "commands" else f"benchmarks.{name}"
        say(module)
        settings = {key: value for key, value in os.environ.items() if key.startswith("MCPBR_")}
        command = [sys.executable, "-m", module]
        good &= subprocess.call(command, cwd=ROOT, env=minimal_environment(settings)) == 0
    return 0 if good else 1


if __name__ == "__main__":
    sys.exit(main())
