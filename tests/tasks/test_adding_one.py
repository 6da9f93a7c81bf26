"""The manual's example, added to a copy of the source."""

import json
import re
import shutil
from pathlib import Path

from mcpbr_action.demo import depot_server
from mcpbr_action.demo.scripted_model import ScriptedModel, say
from tests.support.project import command
from tests.support.swebench import write_rows

ROOT = Path(__file__).parents[2]


def test_a_benchmark_is_one_file(tmp_path):
    package = tmp_path / "src/mcpbr_action"
    shutil.copytree(ROOT / "src/mcpbr_action", package)
    shutil.copytree(ROOT / "templates", package / "templates")
    example = re.search(r"(?s)```python\n(.*?)```", (ROOT / "docs/benchmarks.md").read_text())[1]
    (package / "tasks/benchmarks/questions.py").write_text(example)

    work = tmp_path / "work"
    work.mkdir()
    shutil.copy(depot_server.__file__, work / "server.py")
    (work / "mcpbr.yaml").write_text("mcp_server: {command: python3, args: [server.py]}\nchecks: false\n")
    rows = [{"id": answer, "question": "How many bolts?", "answer": answer} for answer in ("1840", "7")]
    write_rows(work / "questions.jsonl", rows)

    copy = {"cwd": work, "PYTHONPATH": str(package.parent)}
    assert "Questions with a known answer" in command("benchmarks", **copy).stdout
    with ScriptedModel(lambda request: say("1840.")) as model:
        done = command("run", "--benchmark=questions", "--output-dir=out", **copy, **model.environ)
    assert done.returncode == 0, done.stderr
    tasks = json.loads((work / "out/results.json").read_text())["tasks"]
    assert [(task["mcp"]["outcome"], task["baseline"]["outcome"]) for task in tasks] == [
        ("passed", "passed"),
        ("failed", "failed"),
    ]
