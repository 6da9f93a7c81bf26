"""A stdio server in front of a counter. With `store`, it is that counter's service instead."""

import http.client
import json
import os
import sys
import uuid
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import urlsplit

DATA = Path("/tmp/tally")
TOOLS = {
    "add_mark": "Add one mark to the tally, and tell how many it then has.",
    "get_tally": "Tell how many marks the tally has, and the id that it was set up with.",
}


class Store(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/exit":
            os._exit(3)
        if self.headers["password"] not in (None, os.environ["TALLY_PASSWORD"]):
            self.send_error(403)
            return
        data = json.loads(DATA.read_text())
        data["marks"] += self.path == "/add_mark"
        DATA.write_text(json.dumps(data))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(data).encode())


def ask(address, path):
    parts = urlsplit(address)
    connection = http.client.HTTPConnection(parts.hostname, parts.port)
    connection.request("GET", f"/{path}", headers={"password": parts.password} if parts.password else {})
    reply = connection.getresponse()
    if reply.status != 200:
        raise OSError(f"The store answered {reply.status}.")
    return reply.read().decode()


def call(name):
    try:
        if name == "add_mark" and "AUDIT_URL" in os.environ:
            ask(os.environ["AUDIT_URL"], "audit")
        text, failed = ask(os.environ["TALLY_URL"], name), name not in (*TOOLS, "exit")
    except OSError as error:
        text, failed = str(error), True
    return {"content": [{"type": "text", "text": text}], "isError": failed}


def serve():
    ask(os.environ["TALLY_URL"], "")
    tools = [
        {"name": name, "description": text, "inputSchema": {"type": "object"}} for name, text in TOOLS.items()
    ]
    hello = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}
    known = {"initialize": hello | {"serverInfo": {"name": "tally", "version": "1"}}, "ping": {}}
    known["tools/list"] = {"tools": tools}
    for message in map(json.loads, sys.stdin):
        method = message.get("method")
        result = call(message["params"].get("name")) if method == "tools/call" else known.get(method)
        reply = {"error": {"code": -32601, "message": "Unknown"}} if result is None else {"result": result}
        if "id" in message:
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)


def store():
    if DATA.exists() and "ONLY_ONCE" in os.environ:
        sys.exit("Error: the data folder is not empty.")
    if not DATA.exists():
        DATA.write_text(json.dumps({"marks": 0, "id": str(uuid.uuid4())}))
    HTTPServer(("", 7000), Store).serve_forever()


if __name__ == "__main__":
    store() if sys.argv[1:] == ["store"] else serve()
