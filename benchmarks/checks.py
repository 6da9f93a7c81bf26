"""The checks side by side with mcp-quality, on generated dumps and on six real servers.

    python benchmarks/checks.py [--only dumps|servers] [--repeats 3]

The peer and the servers are installed once, each into its own environment under the cache folder.
It needs Linux.
"""

import argparse
import json
import os
import random
import resource
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

PEER = "mcp-quality==0.7.0"
NODE_SERVERS = ("filesystem", "memory", "everything", "sequential-thinking")
NODE_VERSION = "2026.8.31"
# Later releases of GitPython need Git 2.52.
PYTHON_SERVERS = ("mcp-server-git==2026.10.19", "gitpython<3.2", "mcp-server-time==2026.10.19")
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mcpbr-action/benchmarks"
OURS = str(Path(sys.executable).with_name("mcpbr-action"))
PEER_MOST_TOOLS = 1000
MORE_TURNS_WHEN_QUICK = 7
# The peer calls tools that were not declared safe, and one of the servers has a tool that fetches a URL.
NO_NETWORK = ["unshare", "--net", "--map-root-user"]

VERBS = ["get", "list", "create", "update", "delete", "search", "export", "archive", "approve", "merge"]
NOUNS = ["order", "invoice", "ticket", "user", "team", "report", "asset", "build", "alert", "contract"]


def installed(name: str, *steps: list[str]) -> Path:
    folder = CACHE / name
    if not (folder / "ready").exists():
        folder.mkdir(parents=True, exist_ok=True)
        for step in steps:
            subprocess.run(step, cwd=folder, check=True, stdout=sys.stderr)
        (folder / "ready").touch()
    return folder


def python_environment(*packages: str) -> Path:
    create = [sys.executable, "-m", "venv", "env"]
    return installed("+".join(packages), create, ["env/bin/pip", "install", "-q", *packages]) / "env/bin"


def real_servers(scratch: Path) -> dict[str, list[str]]:
    packages = [f"@modelcontextprotocol/server-{name}@{NODE_VERSION}" for name in NODE_SERVERS]
    node = installed(f"node-{NODE_VERSION}", ["npm", "install", "--silent", "--prefix", ".", *packages])
    python = python_environment(*PYTHON_SERVERS)
    (scratch / "notes.txt").write_text("A note.\n")
    identity = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com"]
    for step in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "Add a note"]):
        subprocess.run(["git", *step], cwd=scratch, check=True)
    servers = {name: [str(node / f"node_modules/.bin/mcp-server-{name}")] for name in NODE_SERVERS}
    servers["filesystem"].append(str(scratch))
    servers["memory"][:0] = ["env", f"MEMORY_FILE_PATH={scratch}/memory.jsonl"]
    servers["git"] = [str(python / "mcp-server-git"), "--repository", str(scratch)]
    servers["time"] = [str(python / "mcp-server-time")]
    return servers


def generated_tools(count: int) -> list[dict[str, object]]:
    """All different, schemas included, so that nothing is gained by remembering."""
    chance = random.Random(0)
    tools: list[dict[str, object]] = []
    for number in range(count):
        verb, noun, owner = chance.choice(VERBS), *chance.sample(NOUNS, 2)
        properties = {
            f"{noun}_id": {"type": "string", "description": f"The id of the {noun}, such as N-{number}."},
            "limit": {"type": "integer", "minimum": 1, "description": "The most entries to return."},
            "order": {"type": "string", "enum": ["newest", "oldest"], "description": "How to sort them."},
        }
        tools.append(
            {
                "name": f"{verb}_{owner}_{noun}_{number}",
                "description": f"{verb.capitalize()} the {noun} records of one {owner} in region {number}.",
                "inputSchema": {"type": "object", "properties": properties, "required": [f"{noun}_id"]},
            }
        )
    return tools


class Timing(NamedTuple):
    wall: float
    processor: float
    report: dict


def timed(argv: list[str], scratch: Path) -> Timing:
    """A command that gives no report stops the benchmark."""
    environ = {"PATH": os.environ["PATH"], "HOME": str(scratch)}
    began, used = time.perf_counter(), processor_seconds()
    done = subprocess.run(
        [*NO_NETWORK, *argv, "--json"], cwd=scratch, env=environ, capture_output=True, text=True
    )
    wall, processor = time.perf_counter() - began, processor_seconds() - used
    if done.returncode not in (0, 1):
        output = (done.stderr or done.stdout)[-2000:]
        sys.exit(f"{shlex.join(argv)} ended with status {done.returncode}:\n{output}")
    return Timing(wall, processor, json.loads(done.stdout))


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def in_turns(commands: list[list[str]], scratch: Path, repeats: int) -> list[Timing]:
    """Each command's medians and last report. They take turns, so that other load falls on all alike."""
    rounds = [[timed(argv, scratch) for argv in commands] for _ in range(repeats)]
    return [
        Timing(median(each.wall for each in runs), median(each.processor for each in runs), runs[-1].report)
        for runs in zip(*rounds, strict=True)
    ]


def on_dumps(peer: str, scratch: Path, repeats: int, sizes: list[int]) -> None:
    """In processor time, since neither program waits for anything."""
    print("| Tools | Ours | Per 1,000 tools | mcp-quality | Ratio |\n|---|---|---|---|---|")
    for count in sizes:
        (scratch / "dump.json").write_text(json.dumps({"tools": generated_tools(count)}))
        commands = [[OURS, "check", "dump.json"]]
        commands += [[peer, "static", "dump.json"]] if count <= PEER_MOST_TOOLS else []
        turns = repeats * (MORE_TURNS_WHEN_QUICK if count <= 100 else 1)
        ours, *theirs = (each.processor for each in in_turns(commands, scratch, turns))
        compared = f"{theirs[0]:.2f} s | {theirs[0] / ours:.2f}x" if theirs else " | "
        print(f"| {count:,} | {ours:.2f} s | {1000 * ours / count:.2f} s | {compared} |", flush=True)


def on_servers(peer: str, scratch: Path, repeats: int, names: list[str] | None) -> None:
    print("| Server | Grade | Tools called | Ours | mcp-quality | Ratio |\n|---|---|---|---|---|---|")
    for name, argv in real_servers(scratch).items():
        if names and name not in names:
            continue
        commands = [[OURS, "check", shlex.join(argv), "--all"], [peer, "run", shlex.join(argv), "--all"]]
        (ours, _, run), (theirs, _, _) = in_turns(commands, scratch, repeats)
        if run["checks"] is None:
            sys.exit(f"{name} could not be checked: {run['problems'][0]['detail']}")
        figures = run["checks"]["metrics"]
        called = f"{figures['tools_succeeded']:.0f} of {figures['tools']:.0f}"
        times = f"{ours:.2f} s | {theirs:.2f} s | {theirs / ours:.1f}x"
        print(f"| {name} | {run['checks']['grade']} | {called} | {times} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", choices=["dumps", "servers"])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10, 100, 1000, 3000, 10_000])
    parser.add_argument("--servers", nargs="+", metavar="NAME")
    options = parser.parse_args()
    peer = str(python_environment(PEER) / "mcp-quality")
    if options.only != "servers":
        with tempfile.TemporaryDirectory() as scratch:
            on_dumps(peer, Path(scratch), options.repeats, options.sizes)
        print()
    if options.only != "dumps":
        with tempfile.TemporaryDirectory() as scratch:
            on_servers(peer, Path(scratch), options.repeats, options.servers)


if __name__ == "__main__":
    main()
