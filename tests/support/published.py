"""One small server as an npm package and as a Python one, each locked to version 1 of two dependencies."""

import os
import subprocess

from tests.support.node_project import source, write

_PYTHON_SERVER = """\
import json, sys
import colours
from sdk import serve
from notes import panel

TOOL = {
    "name": "list_notes",
    "description": "Returns the title of every note in the notebook, newest first.",
    "inputSchema": {"type": "object", "properties": {}},
    "annotations": {"readOnlyHint": True},
}

def answer(method, params):
    if method == "tools/call" and params["name"] == TOOL["name"]:
        return {"content": [{"type": "text", "text": panel.TITLE}]}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}
    hello["serverInfo"] = {"name": "notes", "version": "1"}
    return {"initialize": hello, "ping": {}, "tools/list": {"tools": [TOOL]}}.get(method)

def main():
    for message in map(json.loads, sys.stdin):
        result = answer(message["method"], message.get("params"))
        refusal = {"code": -32602 if message["method"] == "tools/call" else -32601, "message": "Unknown"}
        reply = {"error": refusal} if result is None else {"result": result}
        if "id" in message:
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)
"""
_PYPROJECT = """\
[project]
name = "notes"
version = "1.0.0"
requires-python = ">=3.9"
dependencies = ["colours", "sdk"]
scripts.notes = "notes.server:main"

[build-system]
requires = ["uv_build"]
build-backend = "uv_build"

[[tool.uv.index]]
url = "URL/simple"
default = true
"""
IGNORED = {".gitignore": "dist\nnode_modules\n.venv\nmcpbr-results\n"}


def config(*argv, **server):
    server = {"command": argv[0], "args": argv[1:], "network": "host", **server}
    return {"mcpbr.yaml": {"mcp_server": server, "benchmark": "none"}}


def lock(root, *argv):
    environ = {"PATH": os.environ["PATH"], "HOME": str(root.parent)}
    subprocess.run(argv, cwd=root, env=environ, check=True, capture_output=True)


class NodeProject:
    def __init__(self, root, registry):
        self.root, self._registry = root, registry
        registry.publish_to_npm("colours", "1.0.0", "")
        registry.publish_to_npm("sdk", "1.0.0", "exports.serve = () => {};")
        start = '#!/usr/bin/env node\nrequire("colours"); require("sdk").serve(); require("./panel");\n'
        # The tool reads its file only when it is called.
        text = 'require("fs").readFileSync(`${__dirname}/title.txt`, "utf8")'
        files = {"index.js": start + source(text=text), "panel.js": "", "title.txt": "Shopping"}
        npmrc = {".npmrc": f"registry={registry.url}\naudit=false\nupdate-notifier=false\n"}
        write(root, files | npmrc | IGNORED | config("node", "index.js", build="npm ci"))
        self.describe()
        lock(root, "npm", "install", "--package-lock-only")

    def describe(self, **changes):
        manifest = {"name": "notes", "version": "1.0.0", "bin": "index.js"}
        write(
            self.root, {"package.json": manifest | {"dependencies": {"colours": "*", "sdk": "*"}} | changes}
        )

    def leave_out_a_module(self):
        self.describe(files=["title.txt"])

    def release_dependencies(self):
        self._registry.publish_to_npm("colours", "2.0.0", "")
        self._registry.publish_to_npm("sdk", "2.0.0", "exports.listen = () => {};")


class PythonProject:
    def __init__(self, root, registry):
        self.root, self._registry = root, registry
        registry.publish_to_pypi("colours", "1.0.0", "")
        registry.publish_to_pypi("sdk", "1.0.0", "serve = None")
        files = {"__init__.py": "", "server.py": _PYTHON_SERVER, "panel.py": "TITLE = 'Shopping'"}
        write(root, {f"src/notes/{name}": text for name, text in files.items()})
        write(root, {"pyproject.toml": _PYPROJECT.replace("URL", registry.url)} | IGNORED | config("notes"))
        lock(root, "uv", "lock")

    def leave_out_a_module(self):
        with (self.root / "pyproject.toml").open("a") as file:
            file.write('[tool.uv.build-backend]\nsource-exclude = ["panel.py"]\n')

    def release_dependencies(self):
        self._registry.publish_to_pypi("colours", "2.0.0", "")
        self._registry.publish_to_pypi("sdk", "2.0.0", "listen = None")
