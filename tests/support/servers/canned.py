"""A server that lists the tools in the file that it is given, and answers each with its `result` there.

A tool with no `result` answers with its arguments.
"""

import json
import sys
from pathlib import Path

PLAN = json.loads(Path(sys.argv[1]).read_text())


def answer(method, params):
    if method == "tools/call":
        echo = {"content": [{"type": "text", "text": json.dumps(params.get("arguments"))}]}
        return PLAN["results"].get(params["name"], echo)
    hello = {"capabilities": {"tools": {}}, "serverInfo": {"name": "canned", "version": "1"}}
    return {
        "initialize": {"protocolVersion": "2025-06-18", **hello, **PLAN["hello"]},
        "ping": {},
        "tools/list": {"tools": PLAN["tools"]},
    }.get(method)


for line in sys.stdin:
    if "id" in (request := json.loads(line)):
        result = answer(request["method"], request.get("params") or {})
        body = {"error": {"code": -32601, "message": "Not found."}} if result is None else {"result": result}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **body}), flush=True)
