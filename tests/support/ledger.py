"""A small stdio server whose definitions and answers a test writes as Python, and the command run on it."""

import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import yaml

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.demo.scripted_model import ScriptedModel, call, say
from mcpbr_action.run.terminal import run_in_terminal
from tests.support.project import command
from tests.support.run_request import request_for

_SOURCE = """\
import json, os, random, sys, time

def tool(name):
    account = {{"type": "string", "description": "The account's number.", "examples": ["A-17"]}}
    schema = {{"type": "object", "properties": {{"account": account}}, "required": ["account"]}}
    return {{"name": name, "description": f"Return the {{name[4:]}} of one account.", "inputSchema": schema,
            "annotations": {{"readOnlyHint": True, "openWorldHint": False}}}}

def text(words, error=False, **more):
    return {{"content": [{{"type": "text", "text": words}}], "isError": error, **more}}

def answer(name, given):
    if name not in [each["name"] for each in tools]:
        return text(f"Nothing is called {{name}}.", True)
    if not isinstance(given.get("account"), str):
        return {refusal}
    calls.append(given)
    return {answer}

tools, instructions, calls = [tool("get_balance")], "", []
properties = tools[0]["inputSchema"]["properties"]
{start}
for request in map(json.loads, sys.stdin):
    method, params = request["method"], request.get("params", {{}})
    hello = {{"protocolVersion": "2025-11-25", "capabilities": {{"tools": {{}}}},
             "instructions": instructions, "serverInfo": {{"name": "ledger", "version": "1"}}}}
    result = {{"initialize": hello, "tools/list": {{"tools": tools}}, "ping": {{}}}}.get(method)
    if method == "tools/call":
        result = answer(params["name"], params["arguments"])
    refusal = {{"error": {{"code": -32601, "message": "No such method."}}}}
    reply = refusal if result is None else {{"result": result}}
    if "id" in request:
        print(json.dumps({{"jsonrpc": "2.0", "id": request["id"], **reply}}), flush=True)
"""
SERVER = {"command": sys.executable, "args": ["-S", "ledger.py"]}


@dataclass
class Ledger:
    root: Path

    def write(self, answer="text('40 euros')", start="", refusal="text('`account` must be text.', True)"):
        (self.root / "ledger.py").write_text(_SOURCE.format(answer=answer, start=start, refusal=refusal))

    def check(self, *flags, config="", server=SERVER):
        """The exit status and the record. `config` is more lines of YAML."""
        (self.root / "mcpbr.yaml").write_text(yaml.safe_dump({"mcp_server": server}) + config)
        done = command("check", "--json", *flags, cwd=self.root)
        assert done.stdout, done.stderr
        return done.returncode, json.loads(done.stdout)


def run_scenario(root, check, *flags, out="out", account="A-17", **settings):
    """A run whose agent asks for one balance and repeats the result."""

    def policy(request):
        if request.results:
            return say(request.results[-1])
        return call(request.tool("get_balance"), {"account": account})

    config = {"mcp_server": SERVER, "scenarios": ["pack.yaml"], "checks": False, "trials": 1} | settings
    (root / "mcpbr.yaml").write_text(yaml.safe_dump(config))
    (root / "pack.yaml").write_text(
        yaml.safe_dump({"scenarios": [{"id": "a", "prompt": "?", "rubric": [check]}]})
    )
    with ScriptedModel(policy) as model:
        environ = {"PATH": os.environ["PATH"]} | model.environ
        return run_in_terminal(request_for(["-M", f"--output-dir={out}", *flags], environ, Checkout(root)))


def alarms(run):
    """By rule, the worst severity."""
    return {
        found["rule"]: found["severity"] for found in run["findings"][::-1] if found["severity"] != "note"
    }
