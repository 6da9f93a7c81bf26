"""Runs in a container with no network: starts one client against a scripted model, and prints what it sent.

Its input has `files` to write, `commands` and their `env`, and the model's `replies` and `closing` reply.
"""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PLAN = json.load(sys.stdin)
REQUESTS = []


class Model(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        kind, reply = "text/event-stream", PLAN["closing"]
        if "count" in self.path:
            kind, reply = "application/json", '{"totalTokens": 1, "input_tokens": 1}'
        elif body.get("tools"):  # One without tools is an aside, such as for a title.
            REQUESTS.append(body)
            reply = PLAN["replies"].pop(0) if PLAN["replies"] else reply
        self.send_response(200)
        self.send_header("content-type", kind)
        self.send_header("content-length", str(len(reply.encode())))
        self.end_headers()
        self.wfile.write(reply.encode())


for name, text in PLAN["files"].items():
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
model = ThreadingHTTPServer(("127.0.0.1", PLAN["port"]), Model)
threading.Thread(target=model.serve_forever, daemon=True).start()
# A file, since a server that outlives the client would keep a pipe open.
with Path("/tmp/output").open("w+") as output:
    for command in PLAN["commands"]:
        env = {"PATH": os.environ["PATH"]} | PLAN["env"]
        done = subprocess.run(
            command, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=output, timeout=480
        )
        if done.returncode:
            break
    output.seek(0)
    print(json.dumps({"status": done.returncode, "output": output.read(), "requests": REQUESTS}))
