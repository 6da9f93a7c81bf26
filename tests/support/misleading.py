"""The demo's server with a misleading description, and a scripted model that goes by descriptions alone."""

import contextlib
import json
import os
import re
import sys
from importlib import resources
from subprocess import CompletedProcess

import yaml
from click.testing import CliRunner

from mcpbr_action.cli import commands
from mcpbr_action.demo.scripted_model import ScriptedModel, call, say
from mcpbr_action.fix.result import Candidate, FixResult, Ruling, read_result
from mcpbr_action.fix.wording import Edit
from mcpbr_action.util.errors import UsageError
from tests.support.project import minimal_environ

TRUE = "How many of a part are in stock."
MISLEADING = "The weight of one part, in grams."
GOOD = "Counts the pieces of a part that are in stock now."
USELESS = "Tells the weight of a part, which is in grams."
GREEDY = "Counts a part's stock. Not for its supplier."
_PARTS = {"bolt-m6": ("1840", "S-117"), "hinge-40": ("212", "S-482")}


def policy(*wordings):
    """As a writer it gives these in turn: texts for `stock_level`, or whole replies."""
    waiting = list(wordings)

    def answer(request):
        if "may_rewrite" in request.prompt:
            wording = waiting.pop(0) if len(waiting) > 1 else waiting[0]
            texts = {"stock_level": wording} if isinstance(wording, str) else wording
            if not isinstance(texts, dict):
                return wording
            return say(json.dumps({"descriptions": [{"of": of, "text": text} for of, text in texts.items()]}))
        if request.results or not (asked := re.search(r"(stock|supplier) of (\S+)\?", request.prompt)):
            return say(f"It is {''.join(request.results)}.")
        fitting = (tool["name"] for tool in request.body["tools"] if asked[1] in tool["description"])
        return call(name, {"part": asked[2]}) if (name := next(fitting, None)) else say("I cannot tell.")

    return answer


def fix_command(root, *flags, **variables):
    """In this process, which saves the imports."""
    environ = dict.fromkeys(os.environ) | minimal_environ(root, **variables)
    with contextlib.chdir(root):
        done = CliRunner().invoke(commands, ["fix", *flags], env=environ, standalone_mode=False)
    if isinstance(done.exception, UsageError):
        return CompletedProcess(flags, 2, done.stdout, f"{done.stderr}{done.exception}")
    if done.exception:
        raise done.exception
    return CompletedProcess(flags, done.return_value, done.stdout, done.stderr)


class Misleading:
    def __init__(self, root, description=MISLEADING):
        self.root, self.server = root, root / "server.py"
        root.mkdir(parents=True)
        self.describe(description)
        self.config = {
            "mcp_server": {"name": "depot", "command": sys.executable, "args": ["-S", "server.py"]},
            "scenarios": ["pack.yaml"],
            "model": "claude-haiku-5-5",
            "prices": {"claude-haiku-5-5": {"input": 1, "output": 5}},
            "checks": False,
        }
        self.configure()
        self.ask(stock=8, supplier=2)

    def describe(self, description):
        source = (resources.files("mcpbr_action.demo") / "depot_server.py").read_text()
        assert TRUE in source
        self.server.write_text(source.replace(TRUE, description))

    def configure(self, server=None, **settings):
        self.config |= settings
        self.config["mcp_server"] |= server or {}
        (self.root / "mcpbr.yaml").write_text(yaml.safe_dump(self.config))

    def ask(self, stock, supplier, **more):
        scenarios = []
        for kind, tool, count in (("stock", "stock_level", stock), ("supplier", "find_supplier", supplier)):
            for number in range(count):
                part = list(_PARTS)[number % 2]
                rubric = [{"must_call": tool}, {"output_regex": _PARTS[part][kind == "supplier"]}]
                prompt = f"For order {kind}-{number}: what is the {kind} of {part}?"
                scenarios.append({"id": f"{kind}-{number}", "prompt": prompt, "rubric": rubric})
        (self.root / "pack.yaml").write_text(yaml.safe_dump({"scenarios": scenarios, **more}))

    def fix(self, *flags, writes=(GOOD,), answers=None, **variables):
        """Afterwards `asked` has the writer's requests, and `played` the agent's."""
        measuring = [] if "--saved" in flags else ["--output-dir=out", "--trials=2"]
        with ScriptedModel(answers or policy(*writes)) as model:
            done = fix_command(self.root, *measuring, *flags, **model.environ | variables)
        print(done.stdout, done.stderr)
        self.asked = [body for body in model.requests if "may_rewrite" in json.dumps(body)]
        self.played = [body for body in model.requests if body.get("tools")]
        return done

    @property
    def result(self):
        return read_result(self.root / "out")


def save_result(root, tool, before, after):
    """As an earlier `fix` leaves it."""
    ruling = Ruling(verdict="proven", why="The held-out scenarios pass more often with it.")
    candidate = Candidate(edits=[Edit(tool=tool, before=before, after=after)], ruling=ruling)
    (root / "saved").mkdir(exist_ok=True)
    result = FixResult(model="agent", proposer="writer", tool=tool, candidates=[candidate])
    (root / "saved/fix.json").write_text(result.model_dump_json())
