"""A stdio server that keeps jars in memory. FAULT in its environment names a bug to have."""

import json
import os
import sys
import uuid

FAULT = os.environ.get("FAULT", "")
JARS = {}


def add_jar(label, grams=0):
    jar = {"id": uuid.uuid4().hex, "label": label, "grams": grams}
    if FAULT != "forgets":
        JARS[jar["id"]] = jar
    return json.dumps(jar)


def get_jar(id):
    if FAULT == "crashes":
        os._exit(1)
    return json.dumps(JARS[id])


def list_jars():
    return json.dumps({"jars": list(JARS.values()), "count": len(JARS)})


def echo(**arguments):
    return json.dumps(arguments)


def read_sign():
    return "Shut until 5." if FAULT == "sign" else "Open from 9 to 5."


def tool(function, description, reads=True, **types):
    properties = {name: {"type": kind} for name, kind in types.items()}
    return function, {
        "name": function.__name__,
        "description": description,
        "inputSchema": {"type": "object", "properties": properties},
        "annotations": {"readOnlyHint": reads},
    }


TOOLS = {
    function.__name__: (function, definition)
    for function, definition in (
        tool(add_jar, "Add a jar to the pantry.", reads=False, label="string", grams="integer"),
        tool(get_jar, "Get one jar by its id.", id="string"),
        tool(list_jars, "List all the jars."),
        tool(echo, "Return the arguments.", text="string", number="number", flag="boolean", items="array"),
        tool(read_sign, "Read the sign on the door."),
    )
}


def answer(method, params):
    if method == "tools/call":
        try:
            text, failed = TOOLS[params["name"]][0](**params.get("arguments", {})), False
        except (KeyError, TypeError) as error:
            text, failed = f"Not found: {error}", True
        return {"content": [{"type": "text", "text": text}], "isError": failed}
    hello = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}}
    hello["serverInfo"] = {"name": "pantry", "version": "1"}
    tools = [definition for _, definition in TOOLS.values()]
    return {"initialize": hello, "ping": {}, "tools/list": {"tools": tools}}.get(method)


for message in map(json.loads, sys.stdin):
    result = answer(message["method"], message.get("params"))
    reply = {"error": {"code": -32601, "message": "Unknown"}} if result is None else {"result": result}
    if "id" in message:
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)
