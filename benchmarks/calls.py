"""What a pack's calls cost beyond the server's own time.

The whole `run` command, with its reports, is timed against a bare client that starts the same server and
makes the same calls. Every second call reads back what the one before it made, by a saved id.

Usage: python -m benchmarks.calls [--calls 1000] [--repeats 3]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.speed.measuring import PRODUCT, ROOT, medians, require, timed

SERVER = [sys.executable, str(ROOT / "tests/support/servers/pantry.py")]
PAIR = """\
  - id: add-{0}
    tool: add_jar
    arguments: {{label: jar {0}, grams: {0}}}
    expect: {{json: {{label: jar {0}, grams: {0}}}}}
    save: {{jar: id}}
  - id: get-{0}
    tool: get_jar
    arguments: {{id: "{{jar}}"}}
    expect: {{regex: 'jar {0}\\b'}}
"""


def bare_client(pairs: int) -> float:
    began = time.monotonic()
    with subprocess.Popen(SERVER, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:

        def ask(method: str, **params: Any) -> Any:
            assert server.stdin and server.stdout
            print(json.dumps({"id": 1, "method": method, "params": params}), file=server.stdin, flush=True)
            return json.loads(server.stdout.readline())["result"]

        ask("initialize")
        for number in range(pairs):
            made = ask("tools/call", name="add_jar", arguments={"label": f"jar {number}", "grams": number})
            ask("tools/call", name="get_jar", arguments={"id": json.loads(made["content"][0]["text"])["id"]})
    return time.monotonic() - began


def whole_run(root: Path, pairs: int, out: str, *flags: str) -> float:
    (root / "pack.yaml").write_text("calls:\n" + "".join(map(PAIR.format, range(pairs))))
    seconds = timed([PRODUCT, "run", f"--output-dir={out}", *flags], root).seconds
    passed = json.loads((root / out / "results.json").read_text())["summary"]["mcp"]["resolved"]
    require(passed == 2 * pairs, f"only {passed} calls passed")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    pairs, processor = given.calls // 2, []

    def first_run(root: Path) -> float:
        """On a busy machine, processor time says more than the clock does."""
        before = os.times()
        seconds, after = whole_run(root, pairs, "first"), os.times()
        processor.append(
            after.children_user + after.children_system - before.children_user - before.children_system
        )
        return seconds

    with tempfile.TemporaryDirectory() as scratch:
        root, server = Path(scratch), {"command": SERVER[0], "args": SERVER[1:]}
        config = {"mcp_server": server, "scenarios": ["pack.yaml"], "checks": False}
        (root / "mcpbr.yaml").write_text(json.dumps(config))
        own, tenth, alone, compared = medians(
            given.repeats,
            lambda: bare_client(pairs),
            lambda: whole_run(root, pairs // 10, "tenth"),
            lambda: first_run(root),
            lambda: whole_run(root, pairs, "second", "--baseline-results=first"),
        )
    print(f"{2 * pairs:,} calls, median of {given.repeats}. The server's own time: {own:.2f} s.")
    print(f"Beyond that: {alone - own:.1f} s, and {compared - own:.1f} s with a reference.")
    print(f"Processor time, with the server's: {median(processor):.1f} s. Load: {os.getloadavg()[0]:.1f}.")
    print(f"Ten times the calls take {alone / tenth:.1f} times as long.")


if __name__ == "__main__":
    main()
