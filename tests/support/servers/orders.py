"""Orders under random ids. `orders.json` stands for its code, and each call leaves a line in $BACKEND."""

import json
import os
import random
import sys
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

CODE = json.loads(Path(__file__).with_name("orders.json").read_text())
CUSTOMER = "6f1d2c3b-4a59-4e68-8776-a5b4c3d2e1f0"
ORDERS = {}
READS = []


def now():
    return f"{datetime.now(UTC) + timedelta(hours=CODE.get('hours', 0)):%Y-%m-%dT%H:%M:%S.%fZ}"


def create_order(note):
    key = str(uuid.uuid4())
    customer = str(uuid.uuid4()) if CODE.get("random_customer") else CODE.get("customer", CUSTOMER)
    ORDERS[key] = {"id": key, "note": note, "customer": customer, "at": now()}
    return f"Created order {key} for {customer}."


def get_order(id):
    READS.append(id)
    if CODE.get("crashes_on_a_second_read") and len(READS) > 1:
        os._exit(1)
    order = ORDERS[id] | {"state": CODE.get("state", "open"), "request": f"req_{uuid.uuid4().hex[:12]}"}
    return json.dumps(dict(random.sample(list(order.items()), len(order))))


def get_stock():
    return f"14 in stock (trace {uuid.uuid4().hex})"


TOOLS = {"create_order": "Create an order.", "get_order": "Get an order.", "get_stock": "Get the stock."}
if CODE.get("shuffles"):
    TOOLS["get_order"] += " It has " + " ".join(random.sample("abcdefghijkl", 12))

for line in sys.stdin:
    message = json.loads(line)
    given, method = message.get("params") or {}, message.get("method")
    listed = [
        {"name": name, "description": text, "inputSchema": {"type": "object"}} for name, text in TOOLS.items()
    ]
    about = {"name": "orders", "version": "1"}
    result = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about},
        "tools/list": {"tools": listed},
    }.get(method)
    if method == "tools/call":
        with Path(os.environ.get("BACKEND", os.devnull)).open("a") as backend:
            print(given["name"], file=backend)
        try:
            result = {"content": [{"type": "text", "text": globals()[given["name"]](**given["arguments"])}]}
        except KeyError:
            result = {"content": [{"type": "text", "text": "No such order."}], "isError": True}
    answer = (
        {"error": {"code": -32601, "message": "No such method."}} if result is None else {"result": result}
    )
    if "id" in message:
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"]} | answer), flush=True)
