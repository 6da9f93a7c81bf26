"""What recordings add to a trial, with a usual number of requests and ten times that.

Each trial starts the server in a container and makes one call, which sends that many requests: half of them
writes with a fresh id, and half reads with a time. The live server sends the same ones over HTTPS to an
API on loopback that answers at once. The two take turns, and the first trial of each is left out.

Usage: eval "$(scripts/engine env)"; python benchmarks/upstream.py [--trials 9]
"""

import argparse
import json
import os
import ssl
import tempfile
import threading
import time
import uuid
from contextlib import aclosing
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import median

import anyio
import trustme

from mcpbr_action.cli.flags import parse_flags
from mcpbr_action.cli.run import request_from_flags
from mcpbr_action.cli.run import run as run_command
from mcpbr_action.config.checkout import Checkout
from mcpbr_action.run.engine_and_server import server_of
from mcpbr_action.sandbox.engine import open_engine
from mcpbr_action.tasks.suite import load_suite
from mcpbr_action.upstream.interface import Reply, Request
from mcpbr_action.upstream.recordings.har import as_har
from mcpbr_action.upstream.recordings.take import Entry

COUNTS = (10, 100)
BODY = json.dumps({"results": [{"id": number, "title": "A page of notes"} for number in range(100)]}).encode()
SERVER = """\
import http.client, json, os, ssl, sys, time, uuid
def send(count):
    trusted = ssl.create_default_context(cafile=os.environ["SSL_CERT_FILE"])
    api = http.client.HTTPSConnection(os.environ["API"], context=trusted)
    for number in range(count // 2):
        for line in (("PUT", f"/notes/{uuid.uuid4()}"), ("GET", f"/pages/{number}?until={int(time.time())}")):
            api.request(*line)
            assert json.load(api.getresponse())["results"]
    return {"content": [{"type": "text", "text": "Sent."}]}
hello = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}}
hello["serverInfo"] = {"name": "notes", "version": "1"}
known = {"initialize": hello, "tools/list": {"tools": [{"name": "send", "inputSchema": {"type": "object"}}]}}
for message in map(json.loads, sys.stdin):
    method = message["method"]
    result = send(**message["params"]["arguments"]) if method == "tools/call" else known.get(method)
    reply = {"result": result} if result else {"error": {"code": -32601, "message": "Unknown"}}
    if "id" in message:
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)
"""


class Api(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        self.wfile.write(b"HTTP/1.1 200 OK\r\ncontent-length: %d\r\n\r\n%s" % (len(BODY), BODY))

    do_PUT = do_GET


def serve_api(root: Path) -> str:
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(str(root / "ca.pem"))
    api = ThreadingHTTPServer(("127.0.0.1", 0), Api)
    api.socket = context.wrap_socket(api.socket, server_side=True)
    threading.Thread(target=api.serve_forever, daemon=True).start()
    return f"127.0.0.1:{api.server_port}"


def create(root: Path, host: str) -> None:
    (root / "server.py").write_text(SERVER)
    (root / "recordings").mkdir()
    for count in COUNTS:
        now = datetime.now(UTC)
        lines = [
            line
            for number in range(count // 2)
            for line in (
                ("PUT", f"/notes/{uuid.uuid4()}"),
                ("GET", f"/pages/{number}?until={now.timestamp():.0f}"),
            )
        ]
        entries = [Entry(Request(host, *line, {}, b""), Reply(body=BODY), now) for line in lines]
        (root / f"recordings/send-{count}.har").write_bytes(as_har("send", [entries]))
    pack = [{"id": f"send-{count}", "prompt": "Send.", "rubric": [{"must_call": "send"}]} for count in COUNTS]
    (root / "pack.yaml").write_text(json.dumps({"scenarios": pack}))
    env = {"API": host, "SSL_CERT_FILE": "ca.pem"}
    for upstream in ("live", "recordings"):
        server = {
            "command": "python3",
            "args": ["server.py"],
            "env": env,
            "network": "host",
            "upstream": upstream,
        }
        (root / f"{upstream}.yaml").write_text(json.dumps({"mcp_server": server, "scenarios": ["pack.yaml"]}))


async def measure(root: Path, trials: int) -> None:
    environ = {name: value for name, value in os.environ.items() if name.startswith(("DOCKER_", "MCPBR_"))}
    requests = [
        request_from_flags(parse_flags(run_command, ["-c", f"{name}.yaml"], {}), environ, Checkout(root))
        for name in ("live", "recordings")
    ]
    suites = [load_suite(request.project) for request in requests]
    async with (
        open_engine(environ) as engine,
        aclosing(server_of(requests[0], suites[0], engine)) as live,
        aclosing(server_of(requests[1], suites[1], engine)) as recorded,
    ):
        print(
            "| Requests | Live | From recordings | Added | Our processor time, added |\n|---|---|---|---|---|"
        )
        for index, count in enumerate(COUNTS):
            taken: list[list[tuple[float, float]]] = [[], []]
            for _ in range(trials + 1):
                for server, suite, times in zip((live, recorded), suites, taken, strict=True):
                    began, used = time.perf_counter(), time.process_time()
                    async with server.start(suite.tasks[index], None) as session:
                        assert (await session.call("send", {"count": count})).text == "Sent."
                    times.append((time.perf_counter() - began, time.process_time() - used))
                    assert len(session.requests) == (count if server is recorded else 0)
            (wall, processor), (sealed_wall, sealed_processor) = (
                map(median, zip(*each[1:], strict=True)) for each in taken
            )
            added = f"{sealed_wall - wall:.2f} s | {sealed_processor - processor:.3f} s"
            print(f"| {count} | {wall:.2f} s | {sealed_wall:.2f} s | {added} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=9)
    with tempfile.TemporaryDirectory() as scratch:
        create(root := Path(scratch), serve_api(root))
        anyio.run(measure, root, parser.parse_args().trials)


if __name__ == "__main__":
    main()
