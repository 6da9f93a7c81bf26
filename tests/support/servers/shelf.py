"""A stdio server whose tools and faults are in `shelf.json`, and whose backend is the file in BACKEND."""

import json
import os
import sys
import uuid
from pathlib import Path

CODE = json.loads((Path(__file__).parent / "shelf.json").read_text())
BOX = {"type": "object", "properties": {"box": {"type": "integer", "description": "The box's number."}}}


def definition(name):
    return {
        "name": name,
        "description": CODE.get("description", f"Tell what is in one box of the shelf, as `{name}` sees it."),
        "inputSchema": BOX | {"required": ["box"]},
        "annotations": {"readOnlyHint": True, "openWorldHint": False},
    }


def answer(name, box):
    backend = Path(os.environ.get("BACKEND", "no backend"))
    if name not in CODE.get("tools", ["peek"]) or type(box) is not int:
        return "Call a listed tool, and give `box` as a number.", True
    if backend.is_file():
        return backend.read_text(), True
    if (calls := backend.with_name(f"unsteady-{box}")).is_file():
        calls.write_text(calls.read_text() + ".")
        if len(calls.read_text()) % 3:
            return "The backend answered 429.", True
    if box in CODE.get("crashes", []):
        os._exit(1)
    if box in CODE.get("throws", []) or name in CODE.get("throws", []):
        return "KeyError: 'contents'", True
    count = 0 if box in CODE.get("wrong", []) or name in CODE.get("wrong", []) else 10 + box
    return f"{count} pens{CODE.get('after', '').replace('UUID', str(uuid.uuid4()))}", False


for line in sys.stdin:
    message = json.loads(line)
    given = message.get("params") or {}
    if message.get("method") == "tools/call":
        text, failed = answer(given.get("name"), (given.get("arguments") or {}).get("box"))
        result = {"content": [{"type": "text", "text": text}], "isError": failed}
    else:
        about = {"name": "shelf", "version": "1"}
        result = {
            "initialize": {
                "protocolVersion": "2025-06-18",
                "capabilities": {"tools": {}},
                "serverInfo": about,
            },
            "tools/list": {"tools": [definition(name) for name in CODE.get("tools", ["peek"])]},
            "ping": {},
        }.get(message.get("method"))
    unknown = {"error": {"code": -32601, "message": "No such method."}}
    if "id" in message:
        reply = {"jsonrpc": "2.0", "id": message["id"]} | (unknown if result is None else {"result": result})
        print(json.dumps(reply), flush=True)
