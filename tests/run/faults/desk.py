"""Scenarios on the example server, which need no engine."""

import json
import os
import shutil

import yaml

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.demo import depot_server
from mcpbr_action.demo.scripted_model import call, say
from mcpbr_action.run.terminal import run_in_terminal
from tests.support.project import Example
from tests.support.run_request import request_for


def is_for_the_judge(body):
    return "format" in body.get("output_config", {})


def ask_once(request):
    if is_for_the_judge(request.body):
        return say(json.dumps({"rationale": request.prompt[:2000], "verdict": "pass"}))
    if request.results or not request.tool("stock_level"):
        return say(f"It is {''.join(request.results)}.")
    return call(request.tool("stock_level"), {"part": "bolt-m6"})


class Desk(Example):
    def __init__(self, root):
        super().__init__(root)
        shutil.copy(depot_server.__file__, root / "server.py")
        server = {"command": "python3", "args": ["server.py"]}
        config = {"mcp_server": server, "scenarios": ["pack.yaml"], "checks": False, "max_concurrent": 1}
        (root / "mcpbr.yaml").write_text(yaml.safe_dump(config))
        self.ask("one")

    def ask(self, *names, **fields):
        fields = {"rubric": [{"output_regex": "1840"}]} | fields
        scenarios = [{"id": name, "prompt": f"Question {name}", **fields} for name in names]
        (self.root / "pack.yaml").write_text(yaml.safe_dump({"scenarios": scenarios}))

    def run(self, model, *flags, out="out", environ=None):
        variables = {"PATH": os.environ["PATH"], **model.environ, **(environ or {})}
        return run_in_terminal(request_for([f"--output-dir={out}", *flags], variables, Checkout(self.root)))
