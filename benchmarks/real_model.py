"""A real model on a real server: do unchanged runs raise an alarm, and is a planted break found?

It records a reference of mcp-server-time, runs the unchanged server against it, and then a copy that
leaves a converted time in the source's zone. The same model is the judge. Every run's line is printed as
it ends. The model must be local, so nothing is spent.

Usage: python benchmarks/real_model.py URL PYTHON [--api chat|messages] [--runs 5] [--fresh]

URL is that of a running llama.cpp server, and PYTHON an interpreter that has mcp-server-time installed.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from mcpbr_action.record.run import Run
from mcpbr_action.record.store import read_run

SOUND, BROKEN = "source_time.astimezone(target_timezone)", "source_time.astimezone(source_timezone)"
# None of these zones changes its clocks.
SCENARIOS = [
    {
        "id": "tokyo",
        "prompt": "Convert 09:00 from UTC to Asia/Tokyo.",
        "rubric": [{"must_call": "convert_time"}, {"output_regex": r"(?i)18:00|\b6(:00)? ?PM"}],
    },
    {
        "id": "now",
        "prompt": "What is the current time in Asia/Dubai?",
        "rubric": [{"must_call": "get_current_time"}, {"judge_criterion": "The answer states a time."}],
    },
]


def create(root: Path, python: str, provider: str) -> None:
    where = "import mcp_server_time as package; print(package.__path__[0])"
    shutil.copytree(
        subprocess.check_output([python, "-c", where], text=True).strip(), root / "mcp_server_time"
    )
    server = {"name": "time", "command": python, "args": ["-m", "mcp_server_time", "--local-timezone=UTC"]}
    config = {
        "mcp_server": server,
        "model": f"{provider}:local",
        "scenarios": ["pack.yaml"],
        "checks": False,
        "max_iterations": 3,
        "max_concurrent": 1,
    }
    (root / "mcpbr.yaml").write_text(json.dumps(config))
    (root / "pack.yaml").write_text(json.dumps({"scenarios": SCENARIOS}))


def measure(root: Path, environ: dict[str, str], name: str, *flags: str) -> Run:
    command = [
        str(Path(sys.executable).with_name("mcpbr-action")),
        "run",
        "-M",
        f"--output-dir={name}",
        *flags,
    ]
    began = time.monotonic()
    done = subprocess.run(command, cwd=root, env=environ, capture_output=True, text=True)
    if not (root / name / "results.json").exists():
        sys.exit(done.stdout + done.stderr)
    run = read_run(root / name)
    trials = list(run.trials("mcp", "control"))
    changes = {task.task_id: task.change for task in run.comparison.tasks} if run.comparison else {}
    tasks = "; ".join(
        f"{task.instance_id} {task.served.tally} {changes.get(task.instance_id, '')}".strip()
        for task in run.tasks
    )
    replayed = sum(trial.replayed_turns for trial in trials)
    turns = f"{replayed} of {sum(trial.turns for trial in trials)} turns replayed"
    errors = sum(trial.outcome == "error" for trial in trials)
    print(
        f"{name}: {run.verdict}; {tasks}; {turns}; {errors} errors; {time.monotonic() - began:.0f} s",
        flush=True,
    )
    return run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("url")
    parser.add_argument("python")
    parser.add_argument("--api", choices=["chat", "messages"], default="chat")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--fresh", action="store_true", help="Replay nothing in the unchanged runs.")
    parser.add_argument("--keep", type=Path, help="A new folder, to hold the runs afterwards.")
    given = parser.parse_args()
    provider, address = {
        "chat": ("openai-compatible", {"OPENAI_BASE_URL": f"{given.url}/v1"}),
        "messages": ("anthropic", {"ANTHROPIC_BASE_URL": given.url}),
    }[given.api]
    with tempfile.TemporaryDirectory() as scratch:
        root, environ = given.keep or Path(scratch), {"PATH": os.environ["PATH"], "HOME": scratch, **address}
        create(root, given.python, provider)
        measure(root, environ, "reference", "--trials=3")
        against = "--baseline-results=reference"
        unchanged = [
            measure(root, environ, f"unchanged-{number}", against, *["--fresh"] * given.fresh)
            for number in range(1, given.runs + 1)
        ]
        source = root / "mcp_server_time/server.py"
        assert SOUND in source.read_text()
        source.write_text(source.read_text().replace(SOUND, BROKEN))
        broken = measure(root, environ, "broken", against)
    regressed = [task.task_id for task in broken.comparison.having("regressed")] if broken.comparison else []
    alarms = sum(run.verdict != "pass" for run in unchanged)
    print(f"Unchanged runs that did not pass: {alarms} of {given.runs}.")
    print(f"The break was {'found' if 'tokyo' in regressed else 'missed'}.")


if __name__ == "__main__":
    main()
