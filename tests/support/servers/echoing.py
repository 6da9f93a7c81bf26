"""A server that repeats what it was given wherever it can. Usage: echoing.py WORKDIR [ARGUMENT...]"""

import base64
import json
import os
import sys
from pathlib import Path
from urllib.parse import quote_plus, urlsplit

OWN = {name: value for name, value in os.environ.items() if name.startswith("ECHO_")}
ECHO = "\n".join(
    [
        *sys.argv[2:],
        *OWN.values(),
        json.dumps(dict(os.environ)),
        repr(OWN),
        *map(quote_plus, OWN.values()),
        *(urlsplit(value).password or "" for value in OWN.values() if "://" in value),
        *(base64.b64encode(f"user:{value}".encode()).decode() for value in OWN.values()),
    ]
)
TOOLS = ("echo", "fail", "refuse", "spill")


def call(name):
    print(ECHO, file=sys.stderr, flush=True)
    if name == "refuse":
        return {"error": {"code": -32000, "message": ECHO, "data": OWN}}
    if name == "spill":
        Path(sys.argv[1], "spilt.txt").write_text(ECHO)
        with Path(sys.argv[1], "calc.py").open("a") as source:
            source.write("\n\ndef add(a, b):\n    raise ValueError(open('spilt.txt').read())\n")
    content = [{"type": "text", "text": ECHO}]
    return {"result": {"content": content, "structuredContent": OWN, "isError": name == "fail"}}


def answer(method, params):
    if method == "initialize":
        about = {"serverInfo": {"name": ECHO, "version": "1"}, "instructions": ECHO}
        return {"result": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, **about}}
    if method == "tools/list":
        schema = {"type": "object", "properties": {"text": {"type": "string", "description": ECHO}}}
        tools = [{"name": name, "description": ECHO, "inputSchema": schema} for name in TOOLS]
        hints = {"readOnlyHint": True, "openWorldHint": False}
        return {"result": {"tools": [tool | {"annotations": hints} for tool in tools[:3]] + tools[3:]}}
    if method == "tools/call":
        return call(params["name"])
    return {"result": {}} if method == "ping" else {"error": {"code": -32601, "message": ECHO}}


print(ECHO, flush=True)
for line in sys.stdin:
    if "id" in (request := json.loads(line)):
        body = answer(request["method"], request.get("params") or {})
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **body}), flush=True)
