"""The rows about large runs.

The tasks are scenarios, with the built-in agent and the server as a subprocess. With no containers, what
grows is the runner's own work, and 5,000 tasks take minutes.
"""

import json
import re
import sys
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from benchmarks.speed.measuring import PRODUCT, Cost, Row, require, say, seconds, timed
from mcpbr_action.demo import scripted_model
from mcpbr_action.demo.scripted_model import ScriptedModel
from mcpbr_action.util.json_data import Json

SMALL, LARGE = 500, 5000
TURNS = 50

_SERVER = """
import json, os, sys
tool = {"name": "lookup", "description": "Looks a part up.", "inputSchema": {"type": "object"}}
hello = {"protocolVersion": "2025-06-18", "serverInfo": {"name": "parts", "version": "1"}}
results = {
    "initialize": lambda: hello | {"capabilities": {"tools": {}}},
    "tools/list": lambda: {"tools": [tool]},
    "tools/call": lambda: {"content": [{"type": "text", "text": os.urandom(1000).hex(" ", 4)}]},
}
for line in sys.stdin:
    asked = json.loads(line)
    if "id" in asked:
        known = results.get(asked["method"])
        answer = {"result": known()} if known else {"error": {"code": -32601, "message": "Unknown method"}}
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], **answer}), flush=True)
"""


def memory(scratch: Path) -> Iterator[Row]:
    say(f"{SMALL} tasks of {TURNS} turns")
    root = _project(scratch / "long", SMALL)
    cost = _run(root, SMALL, TURNS)
    written = sum(file.stat().st_size for file in root.glob("run/trials/*/*/transcript.json"))
    yield Row(
        f"The runner's memory, {SMALL} tasks of {TURNS} turns",
        f"{cost.megabytes:.0f} MB",
        f"transcripts: {written / 1e6:.0f} MB",
        "",
        "500 MB or less",
        cost.megabytes <= 500,
    )


def growth(scratch: Path) -> Iterator[Row]:
    small, large = (_commands(scratch / f"tasks-{count}", count) for count in (SMALL, LARGE))
    for name, at_large in large.items():
        slower, bigger = at_large.seconds / small[name].seconds, at_large.megabytes / small[name].megabytes
        yield Row(
            f"`{name}`, {LARGE:,} tasks",
            _both(at_large),
            f"{SMALL} tasks: {_both(small[name])}",
            f"{slower:.1f}x the time, {bigger:.1f}x the memory",
            "11x or less",
            max(slower, bigger) <= 11,
        )


def _commands(root: Path, count: int) -> dict[str, Cost]:
    say(f"run, merge, compare and report, {count:,} tasks")
    # As the only shard, so that `merge` has all of the tasks to take in.
    costs = {"run": _run(_project(root, count), count, 2, "--shard=1/1")}
    costs["merge"] = timed([PRODUCT, "merge", "run", "--output-dir=merged"], root)
    # With the same samples, the gate would pass over every trial as a replay.
    record = (root / "merged/results.json").read_text()
    (root / "earlier.json").write_text(re.sub(r'("sample": ?")', r"\1earlier-", record))
    costs["compare"] = timed([PRODUCT, "compare", "earlier.json", "merged"], root)
    costs["report"] = timed([PRODUCT, "report", "merged"], root)
    return costs


def _project(root: Path, count: int) -> Path:
    root.mkdir()
    (root / "server.py").write_text(_SERVER)
    (root / "packs").mkdir()
    for first in range(0, count, 100):
        scenarios = [
            f"- {{id: part-{n}, prompt: Look up part {n}., rubric: [must_call: lookup]}}"
            for n in range(first, min(first + 100, count))
        ]
        (root / f"packs/{first}.yaml").write_text("\n".join(["scenarios:", *scenarios]))
    config = {
        "mcp_server": {"command": sys.executable, "args": ["-I", "-S", "server.py"]},
        "scenarios": ["packs"],
        "checks": False,
        "max_iterations": TURNS,
        "budget": 100_000,
    }
    (root / "mcpbr.yaml").write_text(json.dumps(config))
    return root


def _run(root: Path, count: int, turns: int, *flags: str) -> Cost:
    def policy(request: scripted_model.Request) -> list[Json]:
        tool = request.tool("lookup")
        goes_on = tool and len(request.body["messages"]) // 2 < turns - 1
        return scripted_model.call(tool, {}) if tool and goes_on else scripted_model.say("Done.")

    with ScriptedModel(policy) as model:
        model.requests = deque(maxlen=0)  # They would add up to gigabytes.
        cost = timed([PRODUCT, "run", "--mcp-only", "--output-dir=run", *flags], root, model.environ)
    solved = json.loads((root / "run/results.json").read_text())["summary"]["mcp"]["resolved"]
    require(solved == count, f"only {solved} of {count} tasks passed")
    return cost


def _both(cost: Cost) -> str:
    return f"{seconds(cost.seconds)}, {cost.megabytes:.0f} MB"
