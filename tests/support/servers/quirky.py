"""An MCP server on the standard library alone. Each command-line word switches on one quirk."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

QUIRKS = dict(word.partition("=")[::2] for word in sys.argv[1:])
MODERN = "2026-07-28"
IDENTITY = {"name": "quirky", "version": "1.2"}
METHODS_SEEN = []


class Refusal(Exception):
    pass


def text(content):
    return {"content": [{"type": "text", "text": content}]}


def shell(script):
    done = subprocess.run(script, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return text(done.stdout)


def crash():
    print(f"out of cheese {os.environ.get('TOKEN', '')}", file=sys.stderr, flush=True)
    os._exit(7)


def refuse(message):
    raise Refusal(-32602, message)


TOOLS = {
    "shell": shell,
    "crash": crash,
    "refuse": refuse,
    "hang": lambda: time.sleep(3600),
    "reply": lambda result: result,
    "dump": lambda size: text("<" + "x" * size + ">"),
    "half_character": lambda: text("cut \ud83d"),
    "started_with": lambda: text(json.dumps({"args": sys.argv[1:], "methods": METHODS_SEEN})),
}


def list_tools(cursor):
    tools = [
        {"name": name, "description": os.environ.get("TOKEN", name), "inputSchema": {"type": "object"}}
        for name in TOOLS
    ]
    tools[4]["outputSchema"] = {"type": "object", "required": ["count"]}
    if "flawed-tools" in QUIRKS:
        tools += [{"name": "untyped", "inputSchema": {"properties": {"any": True}}}, {"name": "bare"}, {}]
    if "empty-cursor" in QUIRKS:
        return {"tools": tools[:2], "nextCursor": ""} if cursor is None else {"tools": tools[2:]}
    if "stuck-cursor" in QUIRKS:
        return {"tools": tools, "nextCursor": "p2"}
    return {"tools": tools}


def answer(method, params):
    capabilities = {} if "no-tools" in QUIRKS else {"tools": {}}
    common = {"capabilities": capabilities, "instructions": "Be brief."}
    if method == "server/discover":
        if QUIRKS.get("discovery") == "exit":
            sys.exit("unknown method")
        if QUIRKS.get("discovery") == "ignore":
            return None
        if "modern" in QUIRKS:
            stamp = {"io.modelcontextprotocol/serverInfo": IDENTITY}
            return {"supportedVersions": [MODERN], "_meta": stamp, **common}
    if method == "initialize" and "modern" not in QUIRKS:
        return {"protocolVersion": QUIRKS.get("revision", "2025-11-25"), "serverInfo": IDENTITY, **common}
    if method == "tools/list" and capabilities:
        return list_tools(params.get("cursor"))
    if method == "tools/call":
        return TOOLS[params["name"]](**params.get("arguments", {}))
    raise Refusal(-32601, "Method not found")


def main():
    if "die" in QUIRKS:
        print("DEMO_KEY not set", file=sys.stderr)
        sys.exit(2)
    if "mute" in QUIRKS:
        time.sleep(3600)
    if "lock" in QUIRKS:
        Path("server.lock").mkdir()
    for line in sys.stdin:
        request = json.loads(line)
        METHODS_SEEN.append(request["method"])
        if "noisy" in QUIRKS:
            os.write(1, b'demo 1.2 ready\n\xff\xfe\n\n{"level": "info"}\r\n')
        if "id" not in request:
            continue
        try:
            if (result := answer(request["method"], request.get("params", {}))) is None:
                continue
            modern = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
            reply = {"result": result | modern if "modern" in QUIRKS else result}
        except Refusal as refusal:
            reply = {"error": {"code": refusal.args[0], "message": refusal.args[1]}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)


if __name__ == "__main__":
    main()
