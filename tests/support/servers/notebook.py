"""A server in front of a web API. It signs in by OAuth, and its requests hold times, fresh ids and gzip."""

import gzip
import hashlib
import http.cookiejar
import json
import os
import sys
import urllib.error
import urllib.request
import uuid
from datetime import UTC, datetime, timedelta
from functools import cache
from urllib.parse import urlencode

WEB = urllib.request.build_opener(urllib.request.HTTPCookieProcessor(http.cookiejar.CookieJar()))


def send(method, path, body=None, **headers):
    request = urllib.request.Request(os.environ["NOTES_URL"] + path, body, headers, method=method)
    with WEB.open(request) as reply:
        data = reply.read()
        return gzip.decompress(data) if reply.headers["content-encoding"] == "gzip" else data


@cache
def signed_in():
    form = urlencode({"grant_type": "client_credentials", "client_secret": os.environ["NOTES_SECRET"]})
    token = json.loads(send("POST", "/oauth/token", form.encode()))["access_token"]
    return {"Authorization": f"Bearer {token}", "Accept-Encoding": "gzip, br"}


def list_notes():
    since = (datetime.now(UTC) - timedelta(days=7)).isoformat()
    found = json.loads(send("GET", f"/notes?{urlencode({'since': since})}", **signed_in()))
    return ", ".join(note["heading"] for note in found["notes"]) or "There are no notes."


def add_note(heading):
    name, packed = uuid.uuid4(), gzip.compress(json.dumps({"heading": heading}).encode())
    made = json.loads(send("PUT", f"/notes/{name}", packed, **signed_in(), **{"Content-Encoding": "gzip"}))
    return "Added." if made["id"] == str(name) else "The note has another id."


def measure_logo():
    return f"Its checksum is {hashlib.sha256(send('GET', '/logo.png', **signed_in())).hexdigest()[:8]}."


TOOLS = {each.__name__: each for each in (list_notes, add_note, measure_logo)}


def answer(method, params):
    if method == "tools/call":
        try:
            text, failed = TOOLS[params["name"]](**params["arguments"]), False
        except (urllib.error.URLError, LookupError, TypeError, ValueError) as error:
            text, failed = f"{type(error).__name__}: {error}", True
        return {"content": [{"type": "text", "text": text}], "isError": failed}
    tools = [{"name": name, "description": name, "inputSchema": {"type": "object"}} for name in TOOLS]
    hello = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}}
    hello["serverInfo"] = {"name": "notebook", "version": "1"}
    return {"initialize": hello, "ping": {}, "tools/list": {"tools": tools}}.get(method)


for message in map(json.loads, sys.stdin):
    result = answer(message["method"], message.get("params"))
    reply = {"error": {"code": -32601, "message": "Unknown"}} if result is None else {"result": result}
    if "id" in message:
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)
