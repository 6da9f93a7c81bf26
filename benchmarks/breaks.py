"""`validate --break-tools` on the real filesystem, memory and git servers, with the example packs.

The scenarios' model is scripted. It needs npx and uvx, and their registries.

Usage: python -m benchmarks.breaks [SERVER...]
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import yaml

from mcpbr_action.demo.scripted_model import ScriptedModel
from tests.support.project import command
from tests.tasks.scenarios.real_servers import SCENARIOS, copy_examples, policy
from tests.tasks.scenarios.test_examples import PATIENT, TRUST


def measure(root: Path, name: str, packs: str) -> None:
    config = yaml.safe_load((root / f"{name}.yaml").read_text()) | {"scenarios": [f"{packs}/{name}.yaml"]}
    config["mcp_server"] |= PATIENT | {"env": config["mcp_server"].get("env", {}) | TRUST}
    (root / "mcpbr.yaml").write_text(yaml.safe_dump(config))
    began = time.monotonic()
    with ScriptedModel(policy) as model:
        done = command("validate", "--break-tools", cwd=root, **model.environ, HOME=os.fspath(root.parent))
    print(f"## {packs}/{name}.yaml: {time.monotonic() - began:.0f} s, {len(model.requests)} model calls")
    print(done.stdout + done.stderr, flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        project = copy_examples(Path(scratch, "project"))
        for server in sys.argv[1:] or SCENARIOS:
            for folder in ("packs", "calls"):
                measure(project, server, folder)
