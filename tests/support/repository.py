"""A git repository with the shelf server and its scenarios, run as users run it."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import yaml

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.demo.scripted_model import ScriptedModel, call, say
from mcpbr_action.record.store import read_run
from mcpbr_action.run.terminal import run_in_terminal
from tests.support.machine import docker_environ
from tests.support.project import command
from tests.support.run_request import request_for


def peeking(request, tool="peek"):
    if request.results or not request.tool(tool):
        return say(f"It holds {''.join(request.results)[:40]}.")
    return call(request.tool(tool), {"box": int(re.search(r"box (\d+)", request.prompt)[1])})


class Repository:
    """Its first commit has three scenarios that pass. Each build leaves a line in `builds`."""

    def __init__(self, top):
        self.top, self.root, self.runs = top, top / "repository", 0
        self.backend, self.builds = top / "backend", top / "builds"
        self.root.mkdir()
        shutil.copy(Path(__file__).parent / "servers/shelf.py", self.root)
        self.server = {
            "command": sys.executable,
            "args": ["-S", "shelf.py"],
            "env": {"BACKEND": str(self.backend)},
        }
        self.server["build"] = f"pwd >> {self.builds}"
        self.config = {"mcp_server": self.server, "scenarios": ["pack.yaml"], "checks": False}
        self.code()
        self.ask(1, 2, 3)
        self.git("init", "--initial-branch=main")
        self.commit()

    def code(self, **faults):
        (self.root / "shelf.json").write_text(json.dumps(faults))

    def ask(self, *boxes, wording="What is in box {}?", expecting="{} pens"):
        scenarios = [
            {
                "id": f"box-{box}",
                "prompt": wording.format(box),
                "rubric": [{"output_regex": expecting.format(10 + box)}],
            }
            for box in boxes
        ]
        (self.root / "pack.yaml").write_text(yaml.safe_dump({"scenarios": scenarios}))

    def git(self, *words):
        who = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        environ = {"PATH": os.environ["PATH"], "HOME": str(self.top)}
        done = subprocess.run(
            ["git", *who, *words], cwd=self.root, env=environ, check=True, capture_output=True
        )
        return done.stdout.decode().strip()

    def commit(self):
        self._save_config()
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message=A change")
        return self.git("rev-parse", "HEAD")

    def run(self, *flags, reference=None, policy=peeking):
        """With the server only. `calls` and `comment` are then those of this run."""
        self._save_config()
        self.runs += 1
        out = self.top / f"run-{self.runs}"
        flags = [
            f"--output-dir={out}",
            "-M",
            *flags,
            *([f"--baseline-results={reference}"] if reference else []),
        ]
        with ScriptedModel(policy) as model:
            environ = {"PATH": os.environ["PATH"], **docker_environ(), **model.environ}
            run_in_terminal(request_for(flags, environ, Checkout(self.root)))
        self.folder, self.calls, self.comment = out, len(model.requests), (out / "summary.md").read_text()
        return read_run(out)

    def reference(self, *flags, **options):
        self.run("--trials=3", *flags, **options)
        return self.folder

    def check(self, *flags):
        self._save_config()
        return command("check", *flags, cwd=self.root)

    @property
    def builds_of_the_base(self):
        return [line for line in self.builds.read_text().splitlines() if line != str(self.root)]

    def _save_config(self):
        (self.root / "mcpbr.yaml").write_text(yaml.safe_dump(self.config))


def changes(run):
    return {task.task_id: task.change for task in run.comparison.tasks if task.change != "unchanged"}
