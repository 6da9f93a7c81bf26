"""The official grader, `swebench` 5.0.2, in a cached environment and a process of its own."""

import fcntl
import json
import subprocess
import sys
from pathlib import Path

PACKAGES = ["swebench==5.0.2", "unidiff==0.7.5"]
CACHE = Path(__file__).parents[2] / ".cache" / "swebench-5.0.2"
UV = Path(sys.executable).with_name("uv")

# The grader needs only unidiff. Its package's __init__ imports 375 MB more, and is skipped.
_GRADE = """
import json, pathlib, sys, types
import swebench
harness = sys.modules["swebench.harness"] = types.ModuleType("swebench.harness")
harness.__path__ = [str(pathlib.Path(swebench.__path__[0], "harness"))]
from swebench.harness.grading import get_eval_report
from swebench.types import TestSpec

for line in sys.stdin:
    row, log = json.loads(line)
    pathlib.Path("log.txt").write_bytes(log.encode())
    spec = TestSpec(eval_script_list=[], version="", **row)
    prediction = {"instance_id": spec.instance_id, "model_patch": "patch"}
    print(json.dumps(get_eval_report(spec, prediction, "log.txt", True)[spec.instance_id]))
"""
_COLUMNS = {"instance_id", "image", "repo", "FAIL_TO_PASS", "PASS_TO_PASS", "log_parser", "eval_type"}


def official_reports(cases, scratch):
    """Its report on each pair of an instance and a log."""
    lines = "\n".join(json.dumps([instance.model_dump(include=_COLUMNS), log]) for instance, log in cases)
    done = subprocess.run(
        [_python(), "-X", "utf8", "-c", _GRADE],
        input=lines,
        cwd=scratch,
        env={},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def _python():
    python = CACHE / "bin/python"
    CACHE.parent.mkdir(exist_ok=True)
    with Path(f"{CACHE}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not any(CACHE.glob("lib/*/site-packages/swebench-*.dist-info")):
            subprocess.run([sys.executable, "-m", "venv", "--clear", "--without-pip", CACHE], check=True)
            subprocess.run(
                [UV, "pip", "install", "-q", "--no-deps", "--python", python, *PACKAGES], check=True
            )
    return python
