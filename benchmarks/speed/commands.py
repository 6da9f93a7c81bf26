"""Times the commands that the main table leaves out, on a small and a large input, beside a floor.

Usage: python -m benchmarks.speed.commands [cli] [demo] [studio] [action]
"""

import json
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

import requests

from benchmarks.speed import commands_input as generated
from benchmarks.speed.commands_input import SIZES, Size
from benchmarks.speed.measuring import PRODUCT, ROOT, medians, minimal_environment, require, say, timed
from tests.support.github import TOKEN, GitHub, zipped
from tests.support.github_events import Trigger, pull_request, sha, workflow_run

_FLOOR = """
import glob, json, sys
for name in (name for pattern in sys.argv[1:] for name in glob.glob(pattern)):
    content = open(name, "rb").read()
    name.endswith(".json") and json.loads(content)
"""
_PACKS, _RUNS = "packs/*", "mcpbr-results/*/results.json"


class Case(NamedTuple):
    name: str
    work: Callable[[], float]
    """Gives its seconds."""
    reads: str = ""
    """The patterns of its input files, for the floor."""
    repeats: int = 3


def cli(root: Path, size: Size) -> Iterator[Case]:
    def command(line: str) -> Callable[[], float]:
        return lambda: timed([PRODUCT, *line.split()], root).seconds

    generated.project(root, size)
    generated.shards(root, size, 1)
    yield Case("`validate`", command("validate"), f"tools.json {_PACKS}")
    yield Case("`mcp`: start, and grade a server", partial(_grade, root), "tools.json")
    yield Case("`init`", command("init --force -o new.yaml"), "tools.json")
    yield Case("`badge`", command("badge mcpbr-shard-1-of-1"), "mcpbr-shard-1-of-1/results.json")
    if size == SIZES["small"]:
        for line in ("cleanup --dry-run", "models", "providers", "harnesses", "benchmarks"):
            yield Case(f"`{line}`", command(line))


def demo(root: Path, size: Size) -> Iterator[Case]:
    if size == SIZES["small"]:
        yield Case("`demo`", lambda: timed([PRODUCT, "demo"], root).seconds, repeats=1)


def studio(root: Path, size: Size) -> Iterator[Case]:
    generated.project(root, size)
    generated.past_runs(root, size)
    (shard,) = generated.shards(root / "mcpbr-results", size, 1)

    def start() -> float:
        began = time.monotonic()
        with _studio(root) as ask:
            ask("GET /")
            return time.monotonic() - began

    yield Case("Studio: start, and the first page", start, f"{_PACKS} {_RUNS}")
    with _studio(root) as ask:

        def save() -> float:
            pack = ask("GET /api/files?config=mcpbr.yaml").json()["files"][0]
            edit = {"path": pack["path"], "version": pack["version"], "text": f"{pack['text']}# Edited\n"}
            return _stopwatch(ask, "PUT /api/files", json.dumps({"config": "mcpbr.yaml", **edit}))

        request, record = partial(partial, _stopwatch, ask), f"mcpbr-results/{shard.name}/results.json"
        ask("GET /")
        yield Case(
            "Studio: check the server", request("POST /api/check", '{"config": "mcpbr.yaml"}'), "tools.json"
        )
        yield Case("Studio: the server's page", request("GET /"), f"tools.json {_PACKS} {_RUNS}")
        yield Case("Studio: save a pack", save, _PACKS)
        yield Case("Studio: the list of runs", request("GET /runs"), _RUNS)
        yield Case("Studio: export a run", request(f"GET /api/runs/{shard.name}"), record)
        trials = f"mcpbr-results/{shard.name}/trials/*/*/transcript.json"
        yield Case("Studio: a run's report", request(f"GET /runs/{shard.name}"), f"{record} {trials}", 1)


def action(root: Path, size: Size) -> Iterator[Case]:
    folders = generated.shards(root, size)
    with GitHub() as github:
        run_id = github.add_run(sha(2), "change", "pull_request")
        for folder in folders:
            github.add_artifact(run_id, folder.with_suffix(".zip").read_bytes(), folder.name)
        merge = partial(_step, root, github, pull_request(sha(2), sha(1)), run_id, INPUT_SHARD="merge")
        yield Case("The Action: merge and publish", merge, "*/results.json */trials/*/*/*", 1)

        merged = "mcpbr-results/merged/results.json"
        github.add_pull(sha(2), sha(1))
        github.add_artifact(run_id, zipped({"results.json": (root / merged).read_bytes()}))
        publish = partial(_step, root, github, workflow_run(run_id, sha(2)), run_id + 1)
        yield Case("The Action: publish a fork's run", publish, merged)


def _grade(root: Path) -> float:
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "", "version": ""}}
    grade = {"name": "grade_server", "arguments": {"target": ".mcp.json"}}
    began = time.monotonic()
    with _started(root, "mcp") as (told, said):
        for number, (method, params) in enumerate({"initialize": hello, "tools/call": grade}.items()):
            print(json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params}), file=told)
            answer = said.readline()
        require("Grade " in answer, f"the server was not graded: {answer}")
        return time.monotonic() - began


@contextmanager
def _started(root: Path, command: str) -> Iterator[tuple[IO[str], IO[str]]]:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen([PRODUCT, command], cwd=root, env=minimal_environment(), **pipes) as process:
        try:
            yield process.stdin, process.stdout
        finally:
            process.terminate()


@contextmanager
def _studio(root: Path) -> Iterator[Callable[..., requests.Response]]:
    with _started(root, "studio") as (_, said), requests.Session() as session:
        origin, token = said.readline().split()[-1].split("/?token=")
        session.trust_env, session.headers["Authorization"] = False, f"Bearer {token}"

        def ask(line: str, body: str | None = None) -> requests.Response:
            method, path = line.split()
            answer = session.request(method, origin + path, data=body, timeout=600)
            require(answer.ok, f"{line} was answered with {answer.status_code}")
            return answer

        yield ask


def _stopwatch(work: Callable[..., object], *arguments: str) -> float:
    began = time.monotonic()
    work(*arguments)
    return time.monotonic() - began


def _step(root: Path, github: GitHub, trigger: Trigger, run_id: int, **inputs: str) -> float:
    """The Action's entry point, as its container starts it."""
    github.comments.clear()
    variables = trigger.variables(root, run_id) | {
        "GITHUB_WORKSPACE": str(root),
        "GITHUB_API_URL": github.url,
    }
    cost = timed(
        [sys.executable, ROOT / "entrypoint.py"], root, variables | inputs | {"INPUT_GITHUB_TOKEN": TOKEN}
    )
    require(bool(github.comments and github.checks[-1]["annotations"]), "the Action did not report to GitHub")
    return cost.seconds


def _cell(case: Case, root: Path) -> str:
    floor = [sys.executable, "-c", _FLOOR, *case.reads.split()]
    ours, least = medians(case.repeats, case.work, lambda: timed(floor, root).seconds)
    return f"{ours * 1000:,.0f} ms | {ours / least:.1f}x of {least * 1000:,.0f} ms"


PARTS = {part.__name__: part for part in (cli, demo, studio, action)}


def main(names: list[str]) -> None:
    if set(names) - PARTS.keys():
        sys.exit(__doc__)
    rows: dict[str, list[str]] = defaultdict(list)
    for name in names or PARTS:
        for label, size in SIZES.items():
            say(f"{name}, {label}")
            with (
                tempfile.TemporaryDirectory(prefix="mcpbr-commands-") as root,
                closing(PARTS[name](Path(root), size)) as cases,
            ):
                for case in cases:
                    rows[case.name].append(_cell(case, Path(root)))
    print("| Command | Small | Against the floor | Large | Against the floor |\n|---|---|---|---|---|")
    for name, cells in rows.items():
        print(f"| {name} | {' | '.join([*cells, ' | '][:2])} |")


if __name__ == "__main__":
    main(sys.argv[1:])
