"""A Streamable HTTP server with sessions. Usage: gatehouse.py PORT [TRAIT...]"""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PORT, TRAITS = int(sys.argv[1]), sys.argv[2:]
SCHEMA = {"type": "object", "properties": {"count": {"type": "integer"}, "where": {"type": "object"}}}
HINTS = {"readOnlyHint": True, "openWorldHint": False}
TOOL = {"name": "list_guests", "description": "List the guests.", "inputSchema": SCHEMA, "annotations": HINTS}
sessions = []


def result(method, params):
    if method == "initialize":
        about = {"name": "gatehouse", "version": "1"}
        return {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about}
    if method == "tools/call" and params["name"] != TOOL["name"]:
        return {"content": [{"type": "text", "text": "There is no such tool."}], "isError": True}
    if method == "tools/call":
        as_text = any(isinstance(value, str) for value in params["arguments"].values())
        if as_text and "strict" in TRAITS:
            return {
                "content": [{"type": "text", "text": "`count` and `where` are not text."}],
                "isError": True,
            }
        guests = json.dumps(
            [{"name": "Дарья", "pattern": "\\u0410\\u0411\\u0412"}], ensure_ascii="ascii" in TRAITS
        )
        return {"content": [{"type": "text", "text": guests}]}
    return {"tools/list": {"tools": [TOOL]}, "ping": {}}.get(method)


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, status, body=None, headers=()):
        self.send_response(status)
        for header in (("Content-Type", "application/json"), *headers):
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode() if body else b"")

    def do_GET(self):
        self.reply(200 if "metadata" in TRAITS and self.path.startswith("/.well-known/") else 405)

    def do_DELETE(self):
        self.reply(200)

    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "own-host" in TRAITS and self.headers["Host"] != f"127.0.0.1:{PORT}":
            return self.reply(403)
        if self.headers["X-Pass"] != "open-sesame":
            return self.reply(401, headers=[] if "mute" in TRAITS else [("WWW-Authenticate", "Bearer")])
        if message["method"] == "initialize":
            if sessions and "one-client" in TRAITS:
                return self.reply(400)
            sessions.append(session := f"s{len(sessions)}")
        elif (session := self.headers["Mcp-Session-Id"]) not in sessions[
            -1 if "last-wins" in TRAITS else 0 :
        ]:
            return self.reply(400)
        if "id" not in message:
            return self.reply(202)
        answer = {
            "jsonrpc": "2.0",
            "id": message["id"],
            "result": result(message["method"], message.get("params")),
        }
        return self.reply(200, answer, [("Mcp-Session-Id", session)])


ThreadingHTTPServer.request_queue_size = 128
ThreadingHTTPServer(("127.0.0.1", PORT), Handler).serve_forever()
