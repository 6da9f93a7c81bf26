"""A Streamable HTTP server with sessions. Usage: gatehouse.py PORT [TRAIT...]"""

import json
import sys
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PORT, TRAITS = int(sys.argv[1]), sys.argv[2:]
SCHEMA = {"type": "object", "properties": {"count": {"type": "integer"}, "where": {"type": "object"}}}
HINTS = {"readOnlyHint": True, "openWorldHint": False}
TOOL = {"name": "list_guests", "description": "List the guests.", "inputSchema": SCHEMA, "annotations": HINTS}
if "bad-mark" in TRAITS:
    SCHEMA["properties"]["where"]["x-mcp-header"] = "Where"
ORIGIN = f"http://127.0.0.1:{PORT}"
METADATA = {"resource": f"{ORIGIN}/mcp", "authorization_servers": ["https://auth.example.invalid"]}
METADATA |= {"resource": f"{ORIGIN}/other"} if "other-resource" in TRAITS else {}
METADATA |= {"authorization_servers": []} if "no-issuer" in TRAITS else {}
NAMED = {
    "named": f"{ORIGIN}/.well-known/oauth-protected-resource",
    "relative": "/.well-known/oauth-protected-resource",
    "deployed": "https://mcp.example.invalid/.well-known/oauth-protected-resource",
}
CHALLENGE = "Bearer" + "".join(f' resource_metadata="{NAMED[each]}"' for each in TRAITS if each in NAMED)
sessions, capabilities = [], {}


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
        if "metadata" in TRAITS and self.path.startswith("/.well-known/"):
            return self.reply(200, METADATA)
        return self.reply(405)

    def do_DELETE(self):
        sessions.remove(self.headers["Mcp-Session-Id"])
        self.reply(200)

    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "own-host" in TRAITS and self.headers["Host"] != f"127.0.0.1:{PORT}":
            return self.reply(403)
        if self.headers["Origin"] and "any-origin" not in TRAITS:
            return self.reply(403)
        if self.headers["X-Pass"] != "open-sesame" and "open" not in TRAITS:
            return self.reply(401, headers=[] if "mute" in TRAITS else [("WWW-Authenticate", CHALLENGE)])
        if message["method"] == "initialize":
            if sessions and "one-client" in TRAITS:
                return self.reply(400)
            offered = message["params"]["capabilities"]
            if "old-library" in TRAITS and "form" in offered.get("elicitation", {}):
                return self.reply(400)
            sessions.append(session := str(uuid.uuid4()))
            capabilities[session] = offered
        elif (session := self.headers["Mcp-Session-Id"]) not in sessions[
            -1 if "last-wins" in TRAITS else 0 :
        ]:
            return self.reply(404 if session and "no-404" not in TRAITS else 400)
        if "id" not in message:
            return self.reply(202)
        answer = {
            "jsonrpc": "2.0",
            "id": message["id"],
            "result": result(message["method"], message.get("params")),
        }
        if message["method"] == "tools/list" and "shy" in TRAITS and "roots" in capabilities[session]:
            answer["result"] = {"tools": []}
        return self.reply(200, answer, [("Mcp-Session-Id", session)])


ThreadingHTTPServer.request_queue_size = 128
ThreadingHTTPServer(("127.0.0.1", PORT), Handler).serve_forever()
