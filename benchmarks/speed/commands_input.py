"""Generated projects and runs, in two sizes, for commands.py."""

import json
import random
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from mcpbr_action.record.base import Location
from mcpbr_action.record.run import Shard
from tests.support import runs
from tests.support.saved_runs import make_transcript, save_run

_WORDS = ["order", "invoice", "parcel", "note", "user", "team", "label", "branch", "file", "event", "price"]
_SERVER = """
import json, pathlib, sys
results = {
    "initialize": {
        "protocolVersion": "2025-06-18",
        "serverInfo": {"name": "parts", "version": "1"},
        "capabilities": {"tools": {}},
    },
    "tools/list": json.loads(pathlib.Path("tools.json").read_text()),
    "ping": {},
}
for asked in map(json.loads, sys.stdin):
    if "id" in asked:
        known = results.get(asked["method"])
        answer = {"error": {"code": -32601, "message": "Unknown"}} if known is None else {"result": known}
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], **answer}), flush=True)
"""


@dataclass(frozen=True)
class Size:
    tools: int
    packs: int
    """Of 20 scenarios each."""
    past_runs: int
    """Of 50 tasks each."""
    tasks: int
    """In the one run that has transcripts, with a finding for every other task."""


SIZES = {"small": Size(10, 1, 3, 20), "large": Size(500, 100, 300, 2000)}
SHARDS = 4


def project(root: Path, size: Size) -> None:
    dice = random.Random(size.tools)

    def words(count: int) -> str:
        return " ".join(dice.choices(_WORDS, k=count))

    def tool(number: int) -> dict[str, object]:
        fields = {
            name: {"type": "string", "description": f"The {words(6)}."} for name in dice.sample(_WORDS, 4)
        }
        return {
            "name": f"get_{words(1)}_{number}",
            "description": f"Returns the {words(30)}.",
            "inputSchema": {"type": "object", "properties": fields},
        }

    tools = [tool(number) for number in range(size.tools)]
    server = {"command": sys.executable, "args": ["-I", "-S", "server.py"]}
    (root / "packs").mkdir()
    (root / "server.py").write_text(_SERVER)
    (root / "tools.json").write_text(json.dumps({"tools": tools}))
    (root / ".mcp.json").write_text(json.dumps({"mcpServers": {"parts": server}}))
    (root / "mcpbr.yaml").write_text(json.dumps({"mcp_server": server, "scenarios": ["packs"]}))
    for pack in range(size.packs):
        scenarios = [
            f"  - id: ask-{pack}-{number}\n    prompt: Which {words(15)}?\n    rubric:\n"
            f"      - must_call: {dice.choice(tools)['name']}\n      - output_regex: {words(2)}\n"
            for number in range(20)
        ]
        (root / f"packs/{pack}.yaml").write_text("".join(["scenarios:\n", *scenarios]))


def past_runs(root: Path, size: Size) -> None:
    record = runs.make_run([runs.make_task(f"task-{number}") for number in range(50)]).model_dump_json(
        indent=1
    )
    for number in range(size.past_runs):
        (root / f"mcpbr-results/past-{number}").mkdir(parents=True)
        (root / f"mcpbr-results/past-{number}/results.json").write_text(record)


def shards(root: Path, size: Size, count: int = SHARDS) -> list[Path]:
    """Each task has a trial of five turns in each arm. Next to each folder lies its archive."""
    names = [f"task-{number}" for number in range(size.tasks)]
    transcript = make_transcript(*(" ".join(_WORDS * 10) for _ in range(4)))
    findings = [
        runs.make_finding(tool=name, location=Location(path="server.py", line=line))
        for line, name in enumerate(names[::2], 1)
    ]
    folders = []
    for index in range(count):
        shard = Shard(index=index + 1, count=count, tasks=dict.fromkeys(names, "same"))
        run = runs.make_run(list(map(runs.make_task, names[index::count])), shard=shard, findings=findings)
        folders.append(
            save_run(root / f"mcpbr-shard-{index + 1}-of-{count}", run, lambda _: (transcript, {}))
        )
        shutil.make_archive(str(folders[-1]), "zip", folders[-1])
    return folders
