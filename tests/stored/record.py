"""Usage: python -m tests.stored.record FOLDER

Fills a new folder here, which holds a config and a pack, with what this version stores. Do that when a stored
format changes. Never edit or record again a folder that was released: users have files just like it.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from mcpbr_action.demo import depot_server, example
from mcpbr_action.demo.scripted_model import ScriptedModel, call, say
from tests.support.project import COMMAND


def policy(request):
    if tool := request.tool("shipping_rate"):
        return (
            say(f"It costs {request.results[0]} cents.") if request.results else call(tool, {"zone": "north"})
        )
    return say("I cannot know that.")


def working_copy(folder, root):
    shutil.copytree(folder, root, dirs_exist_ok=True)
    shutil.copy(depot_server.__file__, root / "server.py")
    return root


def record(folder):
    with tempfile.TemporaryDirectory() as scratch, ScriptedModel(policy) as model:
        root = working_copy(folder, Path(scratch))

        def expect(status, *argv):
            environ = {"PATH": os.environ["PATH"], **model.environ}
            assert subprocess.run([COMMAND, *argv], cwd=root, env=environ).returncode == status

        expect(0, "check", "--write-snapshot=snapshot.json")
        expect(0, "run", "--trials=3", "--output-dir=main")
        example.break_tool(root)
        expect(1, "run", "--baseline-results=main", "--output-dir=pull-request")
        shutil.copytree(
            root / "main", folder / "main", ignore=shutil.ignore_patterns("*.html", "*.md", "*.xml")
        )
        shutil.copy(root / "pull-request/results.json", folder / "regressed.json")
        shutil.copy(root / "snapshot.json", folder)


if __name__ == "__main__":
    record(Path(sys.argv[1]))
