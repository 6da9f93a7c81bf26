"""Tokens that a pull request pays for, as a share of running both arms in full, as mcpbr does.

Whole runs with real containers. The model is scripted: it looks a key up if it has the server, works
for a few turns in the shell, and passes two tasks in three. It has no noise, because one run cannot
show what noise costs; gate.py gives that as a mean over many.

Usage: eval "$(scripts/engine env)"; python benchmarks/replay.py [--tasks 20]

With --servers, it gives the share of model calls that replay on real servers instead. That needs Linux, npm
and uv, and no Docker: python -m benchmarks.replay --servers FOLDER [NAME...]
"""

import argparse
import contextlib
import io
import json
import os
import tempfile
from pathlib import Path

from mcpbr_action.cli.flags import parse_flags
from mcpbr_action.cli.run import request_from_flags
from mcpbr_action.cli.run import run as run_command
from mcpbr_action.config.checkout import Checkout
from mcpbr_action.demo import example
from mcpbr_action.demo.scripted_model import Request, ScriptedModel, call, say
from mcpbr_action.run.terminal import run_in_terminal
from mcpbr_action.util.json_data import Json

SHELL_TURNS = 4


def create(root: Path, count: int) -> None:
    """The example project, with `count` tasks that each ask about one part."""
    example.create(root, os.environ["MCPBR_ACTION_IMAGE"])
    for number in range(count):
        for name in ("task.toml", "tests/test.sh"):
            target = root / f"parts/part-{number}" / name
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_text((root / "tasks/dozen-boxes" / name).read_text())
        (root / f"parts/part-{number}/instruction.md").write_text(f"Count the part {number}")
    replace(root / "mcpbr.yaml", "dataset: tasks\nmax_iterations: 6", "dataset: parts\nchecks: false")
    replace(root / "server.py", "return STOCK[part]", 'return f"{part}: in stock"')


def replace(file: Path, old: str, new: str) -> None:
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=20)
    parser.add_argument("--servers", type=Path, metavar="FOLDER", help="where to install them")
    parser.add_argument("names", nargs="*")
    options = parser.parse_args()
    if options.servers:
        from benchmarks.replayed.measuring import measure

        measure(options.servers.resolve(), options.names)
    else:
        measure_spend(options.tasks)


def measure_spend(count: int) -> None:
    def policy(request: Request) -> list[Json]:
        part, tool = request.prompt.split()[-1], request.tool("stock_level")
        turn = len(request.results) - bool(tool)
        if tool and turn < 0:
            return call(tool, {"part": part})
        if turn < SHELL_TURNS:
            answer = 144 if int(part) % 3 else 0
            return call("bash", {"command": f"seq 1500; echo {answer} > answer.txt"})
        return say("Done.")

    with tempfile.TemporaryDirectory() as scratch, ScriptedModel(policy) as model:
        root = Path(scratch)
        environ = {
            name: os.environ[name] for name in ("DOCKER_HOST", "MCPBR_ACTION_IMAGE") if name in os.environ
        }
        create(root, count)

        def run(*flags: str) -> tuple[int, int]:
            model.requests.clear()
            with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
                parsed = parse_flags(run_command, flags, {"budget": "25"})
                request = request_from_flags(parsed, environ | model.environ, Checkout(root))
                assert run_in_terminal(request).complete
            return len(model.requests), len(json.dumps(model.requests)) // 4

        in_full = run("--trials=3", "--output-dir=main")[1] / 3
        changes = {
            "Nothing": ("in stock", "in stock"),
            "A result, in a quarter of the tasks": (
                ': in stock"',
                ': in stock" + "." * (int(part) % 4 == 0)',
            ),
            "A description": ("How many of a part", "The number of a part that"),
        }
        print("| What changed | Model calls | Tokens, as a share of both arms in full |\n|---|---|---|")
        for name, (old, new) in changes.items():
            replace(root / "server.py", old, new)
            calls, tokens = run("--baseline-results=main")
            print(f"| {name} | {calls} | {tokens / in_full:.2f} |", flush=True)


if __name__ == "__main__":
    main()
