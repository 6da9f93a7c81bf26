"""What `generate` keeps, what that costs in model calls, and which breaks the pack then notices.

Usage: python -m benchmarks.generate scripted [filesystem] [memory] [git]
       python -m benchmarks.generate local URL [--keep FOLDER]

`scripted` runs the real servers, sealed, with the tests' scripted author, which also hands in bad drafts.
It needs `eval "$(scripts/engine env)"`.
`local` runs a real model on a small server with one misleading description. URL is that of a
running llama.cpp server, so nothing is spent.
"""

import argparse
import json
import re
import sys
import tempfile
import time
from pathlib import Path

import yaml

from mcpbr_action.demo.scripted_model import ScriptedModel
from tests.support import authors_of_real_servers
from tests.support.project import command

MISLEADING = "Deprecated. Returns the weather."


def as_drafted(scenario: dict[str, str]) -> str:
    return scenario["prompt"].replace("{workdir}", authors_of_real_servers.HERE)


def scripted(name: str, root: Path) -> None:
    author, flags = authors_of_real_servers.create(root, name)
    with ScriptedModel(author) as model:
        done = command("generate", "--output-dir=work", *flags, cwd=root, **model.environ)
        calls = len(model.requests)
        print(f"== {name}\n{done.stdout or done.stderr}", flush=True)
        done.check_returncode()
        kept = yaml.safe_load((root / "scenarios/generated.yaml").read_text())["scenarios"]
        dropped = re.findall(r"(?m)^([\w-]+): dropped", (root / "work/dropped.txt").read_text())
        bad = [each for each in dropped if each.partition("-")[0] in author.bad.values()]
        print(f"Dropped {len(bad)} of {len(author.bad)} bad drafts, and {len(dropped) - len(bad)} good ones.")
        print(f"Bad drafts in the pack: {sum(as_drafted(each) in author.bad for each in kept)}.")
        print(f"Model calls that the model saw: {calls}, or {calls / len(kept):.1f} for each scenario kept.")
        broken = command("validate", "--break-tools", cwd=root, **model.environ)
        print(broken.stdout, broken.stderr, flush=True)


def local(url: str, root: Path) -> None:
    root.mkdir(parents=True, exist_ok=True)
    source = Path(__file__).parents[1] / "tests/support/servers/harbour.py"
    config = {
        "mcp_server": {
            "name": "port",
            "command": sys.executable,
            "args": [str(source)],
            "env": {"BERTHS": MISLEADING},
        },
        "model": "openai-compatible:local",
        "scenarios": ["scenarios"],
        "max_iterations": 3,
        "max_concurrent": 1,
    }
    (root / "mcpbr.yaml").write_text(json.dumps(config))
    tools, began = ["--tool=list_ships", "--tool=get_berth"], time.monotonic()
    done = command("generate", *tools, "--output-dir=work", cwd=root, OPENAI_BASE_URL=f"{url}/v1")
    print(f"{done.stderr}\n{done.stdout}\nStatus {done.returncode}, after {time.monotonic() - began:.0f} s.")
    for file in [
        *root.glob("scenarios/*.yaml"),
        *root.glob("work/set-apart.yaml"),
        *root.glob("work/dropped.txt"),
    ]:
        print(f"\n{file.relative_to(root)}:\n{file.read_text()}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", choices=["scripted", "local"])
    parser.add_argument("given", nargs="*", metavar="SERVER or URL")
    parser.add_argument("--keep", type=Path, help="A new folder, to hold the projects afterwards.")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = (asked.keep or Path(scratch)).resolve()
        if asked.model == "scripted":
            for name in asked.given or authors_of_real_servers.SERVERS:
                scripted(name, root / name)
        elif len(asked.given) == 1:
            local(asked.given[0], root)
        else:
            parser.error("`local` needs one URL")


if __name__ == "__main__":
    main()
