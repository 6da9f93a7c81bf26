"""The rig that runs mcpbr offline: its tasks, their image, and mcpbr itself."""

import json
import os
import shutil
import subprocess
import sys
from functools import cached_property
from pathlib import Path

import anyio

from benchmarks.speed.measuring import Argv, require, say, timed
from mcpbr_action.agents.claude_code.download import FOLDER, TESTED_VERSION, Download
from mcpbr_action.sandbox.engine import open_engine
from mcpbr_action.util.json_data import Json

PEER = "mcpbr==0.14.0"
IMAGE = "local/mcpbr-rig"
BUGS = 6
FIXED_WITHOUT_THE_SERVER = 4

_DATASET = "SWE-bench/SWE-bench_Verified/test.jsonl"
_NAME_FOR_THE_PEER = "ghcr.io/epoch-research/swe-bench.eval.x86_64.{}"
_BASE = "mcpbr-speed-base"
# SWE-bench's images have `activate`, which its scripts use. The rig adds only the file that mcpbr uses.
_BASE_RECIPE = """FROM {}
RUN apt-get update && apt-get install -y --no-install-recommends git python3 python3-venv
WORKDIR /opt/miniconda3/bin
RUN echo ". /opt/miniconda3/etc/profile.d/conda.sh" >activate
WORKDIR /
"""


class Rig:
    def __init__(self, folder: Path, work: Path) -> None:
        """`work` is kept from run to run."""
        self.folder, self._work = folder, work

    @cached_property
    def peer(self) -> Path:
        venv = self._work / "venv"
        if not (venv / "bin/mcpbr").exists():
            say(f"Installing {PEER}")
            _run(["uv", "venv", "--quiet", "--clear", "--python", sys.executable, venv])
            _run(["uv", "pip", "install", "--quiet", "--compile-bytecode", "--python", venv, PEER])
        return venv / "bin/mcpbr"

    def rows(self, count: int) -> list[Json]:
        """Past the rig's own six, the same bugs come again under new ids."""
        rows = [self._built[index % BUGS] for index in range(count)]
        return [
            row | {"instance_id": row["instance_id"].replace("-", f"{index // BUGS or ''}-")}
            for index, row in enumerate(rows)
        ]

    def time_the_peer(self, count: int) -> float:
        rows, work = self.rows(count), self._work / f"tasks-{count}"
        shutil.rmtree(work, ignore_errors=True)
        (work / _DATASET).parent.mkdir(parents=True)
        (work / _DATASET).write_text("".join(f"{json.dumps(row)}\n" for row in rows))
        (work / "venv").symlink_to(self.peer.parents[1])
        for row in rows:
            _run(["docker", "tag", IMAGE, _NAME_FOR_THE_PEER.format(row["instance_id"])])
        say(f"mcpbr, {count} tasks (about {count * 20} s)")
        timed([self.folder / "run.sh", work.name, "{}"], work, {"WORK": str(work)})
        run = work / "runs" / work.name
        span = json.loads((run / "run.json").read_text())
        require(span["exit"] == 0, f"mcpbr failed, as {run}/console.txt tells")
        require_solved(run / "results.json", count)
        return float(span["end"] - span["start"])

    @cached_property
    def _built(self) -> list[Json]:
        known = subprocess.run(["docker", "image", "inspect", IMAGE], capture_output=True, check=False)
        if known.returncode or not (self._work / _DATASET).exists():
            say("Building the rig's image")
            recipe = _BASE_RECIPE.format(os.environ["MCPBR_TEST_BASE_IMAGE"])
            _run(["docker", "build", "--quiet", "--network", "host", "--tag", _BASE, "-"], recipe)
            cli = self._work / "claude"
            holder = _run(["docker", "create", anyio.run(_claude_code_image), "none"])
            _run(["docker", "cp", f"{holder}:{FOLDER}/claude", cli])
            _run(["docker", "rm", holder])
            variables = {"WORK": str(self._work), "BASE_IMAGE": _BASE, "CLI_BINARY": str(cli)}
            timed([self.folder / "build.sh"], self._work, variables | {"DOCKER_BUILDKIT": "0"})
        return [json.loads(line) for line in (self._work / _DATASET).read_text().splitlines()]


def expected(count: int) -> dict[str, int]:
    return {"mcp": count, "baseline": sum(n % BUGS < FIXED_WITHOUT_THE_SERVER for n in range(count))}


def require_solved(results: Path, count: int) -> None:
    """Both sides write these keys."""
    summary = json.loads(results.read_text())["summary"]
    solved = {arm: summary[arm]["resolved"] for arm in ("mcp", "baseline")}
    require(solved == expected(count), f"{results} has {solved} solved, and not {expected(count)}")


async def _claude_code_image() -> str:
    async with open_engine(os.environ, say) as engine:
        return (await Download(TESTED_VERSION, engine, os.environ, say).kit()).image


def _run(argv: Argv, stdin: str = "") -> str:
    return subprocess.run(argv, input=stdin, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()
