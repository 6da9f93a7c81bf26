"""A server that uses $VALUE as a name, in the places that plan.json lists, and may have a fault."""

import json
import os
import sys
from pathlib import Path

VALUE = os.environ["VALUE"]
PLAN = json.loads(Path("plan.json").read_text())
FAULT = PLAN["fault"]


def at(place, otherwise):
    return VALUE if place in PLAN["places"] else otherwise


PARAMETER = at("parameter", "shelf")
ADDRESS = f"store://{at('resource', 'main')}/index"


def tool(name, description, properties):
    return {
        "name": name,
        "description": description,
        "inputSchema": {"type": "object", "properties": properties, "required": list(properties)},
        "annotations": {"readOnlyHint": True, "openWorldHint": False},
    }


def tools():
    shelf = {"type": "string", "description": "The shelf's name, as it was found."}
    if "choice" in PLAN["places"]:
        shelf["enum"] = ["attic"] if FAULT == "choice removed" else [VALUE, "attic"]
    if "default" in PLAN["places"]:
        shelf["default"] = VALUE
    listed = [
        tool("find", f"Give the name of the shelf in use in {at('description', 'the store')}.", {}),
        tool(f"{at('tool', 'store')}_count", "Count the boxes that lie on one shelf.", {PARAMETER: shelf}),
    ]
    return listed[:1] if FAULT == "tool removed" else listed


def call(name, arguments):
    if name == "find":
        return ("attic" if FAULT == "wrong name" else at("result", "cellar")), False
    if name not in [each["name"] for each in tools()] or not isinstance(arguments.get(PARAMETER), str):
        return f"Call a listed tool, and give `{PARAMETER}` as a string.", True
    full = arguments[PARAMETER] in (VALUE, "cellar") and FAULT != "wrong count"
    return f"{41 if full else 0} boxes", False


def answer(method, params):
    if method == "tools/call":
        text, failed = call(params["name"], params.get("arguments") or {})
        return {"content": [{"type": "text", "text": text}], "isError": failed}
    if method == "resources/read" and params["uri"] == ADDRESS:
        return {"contents": [{"uri": ADDRESS, "text": "Two shelves."}]}
    hello = {"capabilities": {"tools": {}, "resources": {}}, "serverInfo": {"name": "wordy", "version": "1"}}
    return {
        "initialize": {"protocolVersion": "2025-11-25", **hello},
        "ping": {},
        "tools/list": {"tools": tools()},
        "resources/list": {"resources": [{"uri": ADDRESS, "name": "index"}]},
        "resources/templates/list": {"resourceTemplates": []},
    }.get(method)


for line in sys.stdin:
    if "id" in (request := json.loads(line)):
        result = answer(request["method"], request.get("params") or {})
        body = {"error": {"code": -32601, "message": "Not found."}} if result is None else {"result": result}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **body}), flush=True)
