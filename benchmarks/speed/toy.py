"""The rig's tasks as a project of ours, with a model that does what the rig's does."""

import json
import re
import shutil
from pathlib import Path

import yaml

from benchmarks.speed.measuring import PRODUCT, timed
from benchmarks.speed.rig import FIXED_WITHOUT_THE_SERVER, IMAGE, Rig, require_solved
from mcpbr_action.demo.scripted_model import Request, ScriptedModel, call, say
from mcpbr_action.tasks.benchmarks.swebench.instance import END, START
from mcpbr_action.util.json_data import Json

CONCURRENCY = 4
CONFIG = {
    "mcp_server": {"name": "docs", "command": "python3", "args": ["server.py"], "network": "none"},
    "agent_harness": "claude-code",
    "model": "sonnet",
    "benchmark": "swe-bench",
    "dataset": "tasks.jsonl",
    "max_concurrent": CONCURRENCY,
    "max_iterations": 10,
    "timeout_seconds": 300,
    # mcpbr has nothing like them, and checks.py times them.
    "checks": False,
}


def create(root: Path, rig: Rig, count: int) -> Path:
    root.mkdir()
    shutil.copyfile(rig.folder / "image/server.py", root / "server.py")
    (root / "mcpbr.yaml").write_text(yaml.safe_dump(CONFIG))
    columns = {"image": IMAGE, "log_parser": "parse_log_pytest", "eval_type": "pass_and_fail"}
    rows = (row | columns | {"eval_script": eval_script(row)} for row in rig.rows(count))
    (root / "tasks.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return root


def time_ours(root: Path, model: ScriptedModel, count: int, folder: str, *flags: str) -> float:
    cost = timed([PRODUCT, "run", f"--output-dir={folder}", *flags], root, model.environ)
    require_solved(root / folder / "results.json", count)
    return cost.seconds


def eval_script(row: Json) -> str:
    """In the form of SWE-bench 5's, which the rig's rows lack."""
    restore = f"git checkout {row['base_commit']} tests/test_core.py"
    return f"""#!/bin/bash
set -uxo pipefail
source /opt/miniconda3/bin/activate
conda activate testbed
cd /testbed
{restore}
git apply -v - <<'EOF_TESTS'
{row["test_patch"]}
EOF_TESTS
: '{START}'
python -m pytest -rA tests/test_core.py
: '{END}'
{restore}
"""


def policy(request: Request) -> list[Json]:
    """Ask the server if there is one, look, edit, stop. Without the server, the last two edits are wrong."""
    bug = int(re.findall(r"core\.fee(\d)", request.prompt)[0])
    lookup = request.tool("lookup")
    sign = "+" if lookup or bug <= FIXED_WITHOUT_THE_SERVER else "*"
    steps = [
        *([call(lookup, {})] if lookup else []),
        call("Bash", {"command": f"grep -n -A1 'def fee{bug}' calc/core.py"}),
        call("Bash", {"command": f"sed -i 's/x - {bug}00/x {sign} {bug}00/' calc/core.py"}),
        say("Done."),
    ]
    return steps[len(request.results)]
