"""The example project, run as users run it."""

import json
import os
import subprocess
import sys
import uuid
from dataclasses import dataclass, replace
from pathlib import Path

import yaml

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.demo import example
from mcpbr_action.run.terminal import run_in_terminal
from tests.support.machine import docker_environ, leftovers
from tests.support.run_request import request_for

COMMAND = str(Path(sys.executable).with_name("mcpbr-action"))


def minimal_environ(home, **variables):
    return {"PATH": os.environ["PATH"], "HOME": str(home), **docker_environ(), **variables}


def command(*argv, cwd, **variables):
    """The installed command, in a process of its own."""
    environ = minimal_environ(cwd, **variables)
    return subprocess.run([COMMAND, *map(str, argv)], cwd=cwd, env=environ, capture_output=True, text=True)


@dataclass
class Example:
    root: Path

    @classmethod
    def create(cls, root, image):
        example.create(root, image)
        return cls(root)

    def configure(self, server=None, **settings):
        config = yaml.safe_load((self.root / "mcpbr.yaml").read_text()) | settings
        config["mcp_server"] |= server or {}
        (self.root / "mcpbr.yaml").write_text(yaml.safe_dump(config))

    def edit_server(self, old, new):
        source = (self.root / "server.py").read_text()
        assert old in source
        (self.root / "server.py").write_text(source.replace(old, new))

    def run(self, model, *flags, out="out", environ=None, **options):
        """In this process, which saves the imports. Also checks that nothing is left behind."""
        run_id = uuid.uuid4().hex
        variables = docker_environ() | (model.environ if model else {}) | {"MCPBR_ACTION_RUN_ID": run_id}
        argv = [f"--output-dir={out}", *flags]
        request = request_for(argv, variables | (environ or {}), Checkout(self.root))
        try:
            return run_in_terminal(replace(request, **options))
        finally:
            assert leftovers(run_id) == []

    def results(self, out="out"):
        return json.loads((self.root / out / "results.json").read_text())

    def everything_written(self, out="out"):
        return "".join(path.read_text() for path in (self.root / out).rglob("*") if path.is_file())
