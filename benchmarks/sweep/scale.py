"""Time and memory as the number of tools grows: `python -m benchmarks.sweep.scale [COUNT...]`."""

import argparse
import json
import shutil
import tempfile
from pathlib import Path

from benchmarks.speed.measuring import require
from benchmarks.sweep.checking import Checked, check
from benchmarks.sweep.servers import runner_image


def measure(count: int, scratch: Path) -> Checked:
    folder = scratch / str(count)
    folder.mkdir()
    shutil.copy(Path(__file__).with_name("generated_server.py"), folder)
    settings = {"image": runner_image(), "command": "python", "args": ["generated_server.py", str(count)]}
    (folder / "mcpbr.yaml").write_text(json.dumps({"mcp_server": settings}))
    result = check(folder, scratch / f"{count}.json")
    require(not result.trouble, result.trouble)
    require(result.sent == result.succeeded == count, f"of {count} tools, {result.succeeded} succeeded")
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts", nargs="*", type=int, default=[118, 1000], metavar="COUNT")
    scratch = Path(tempfile.mkdtemp(prefix="sweep-scale-"))
    per_tool = []
    for count in parser.parse_args().counts:
        result = measure(count, scratch)
        per_tool.append(result.seconds / count)
        print(
            f"{count} tools: {result.cost}, {result.megabytes:.0f} MB; "
            f"a tool takes {per_tool[-1] / per_tool[0]:.2f} times as long as in the first row",
            flush=True,
        )


if __name__ == "__main__":
    main()
