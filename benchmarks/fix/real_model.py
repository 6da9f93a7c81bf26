"""`fix` with a real model, on a real server whose description is misleading.

In a copy of mcp-server-time, `get_current_time` is said to convert between zones, and `convert_time` to tell
the present time. One model is both the agent and the writer. It must be local, so nothing is spent.

Usage: python -m benchmarks.fix.real_model URL PYTHON [--scenarios 8] [--trials 1] [--candidates 1]

URL is that of a running llama.cpp server, and PYTHON an interpreter that has mcp-server-time installed.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.real_model import create

MISLEADING = {
    "Get current time in a specific timezone": "Converts a given clock time from one timezone to another.",
    "Convert time between timezones": "Tells what time it is right now in any place.",
}
PLACES = [
    "Asia/Dubai",
    "Asia/Tokyo",
    "Africa/Lagos",
    "America/Lima",
    "Asia/Seoul",
    "Europe/Oslo",
    "Asia/Manila",
]
QUESTIONS = [
    "What time is it right now in {}?",
    "Tell me what the clocks show in {}.",
    "How late is it in {}?",
]


def mislead(root: Path, scenarios: int) -> None:
    file = root / "mcp_server_time/server.py"
    source = file.read_text()
    for true, false in MISLEADING.items():
        assert f'description="{true}"' in source
        source = source.replace(f'description="{true}"', f'description="{false}"')
    file.write_text(source)
    asked = [QUESTIONS[n % len(QUESTIONS)].format(PLACES[n % len(PLACES)]) for n in range(scenarios)]
    pack = [
        {"id": f"now-{number}", "prompt": prompt, "rubric": [{"must_call": "get_current_time"}]}
        for number, prompt in enumerate(asked)
    ]
    converting = "Convert 09:00 from UTC to Asia/Tokyo."
    pack.append({"id": "convert", "prompt": converting, "rubric": [{"must_call": "convert_time"}]})
    (root / "pack.yaml").write_text(json.dumps({"scenarios": pack}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("url")
    parser.add_argument("python")
    parser.add_argument("--scenarios", type=int, default=8, choices=range(1, 22), metavar="N")
    parser.add_argument("--trials", type=int, default=1)
    parser.add_argument("--candidates", type=int, default=1)
    parser.add_argument(
        "--keep", type=Path, help="A new folder, to hold the server and the trials afterwards."
    )
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = given.keep or Path(scratch)
        create(root, given.python, "openai-compatible")
        mislead(root, given.scenarios)
        command = [str(Path(sys.executable).with_name("mcpbr-action")), "fix", "--verbose", "--apply"]
        flags = [f"--trials={given.trials}", f"--candidates={given.candidates}", "--output-dir=out"]
        environ = {"PATH": os.environ["PATH"], "HOME": scratch, "OPENAI_BASE_URL": f"{given.url}/v1"}
        began = time.monotonic()
        status = subprocess.run([*command, *flags], cwd=root, env=environ).returncode
    print(f"Exit status {status}, after {time.monotonic() - began:.0f} s.")


if __name__ == "__main__":
    main()
