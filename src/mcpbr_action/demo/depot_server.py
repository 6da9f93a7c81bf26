"""An example MCP server for a parts depot. It needs only Python."""

import json
import sys
from typing import Any

STOCK = {"bolt-m6": 1840, "hinge-40": 212}
SHIPPING_CENTS = {"north": 1290}
SUPPLIERS = {"bolt-m6": "S-117", "hinge-40": "S-482"}


def stock_level(part: str) -> object:
    """How many of a part are in stock."""
    return STOCK[part]


def shipping_rate(zone: str) -> object:
    """What it costs to ship one parcel to a zone, in cents."""
    return SHIPPING_CENTS[zone]


def find_supplier(part: str) -> object:
    """The code of the supplier that makes a part."""
    return SUPPLIERS[part]


TOOLS = {tool.__name__: tool for tool in (stock_level, shipping_rate, find_supplier)}
CHOICES = {"part": list(STOCK), "zone": list(SHIPPING_CENTS)}


def describe(name: str) -> dict[str, Any]:
    parameter = TOOLS[name].__code__.co_varnames[0]
    field = {
        "type": "string",
        "description": f"The name of the {parameter}, in lower case.",
        "examples": CHOICES[parameter],
    }
    return {
        "name": name,
        "description": TOOLS[name].__doc__,
        "inputSchema": {"type": "object", "properties": {parameter: field}, "required": [parameter]},
        "annotations": {"readOnlyHint": True, "openWorldHint": False},
    }


def call(name: str, arguments: dict[str, Any]) -> dict[str, Any]:
    try:
        text, failed = str(TOOLS[name](**arguments)), False
    except (KeyError, TypeError):
        known = ", ".join([*STOCK, *SHIPPING_CENTS])
        text, failed = f"{name} has nothing for {arguments}. The parts and zones are: {known}.", True
    return {"content": [{"type": "text", "text": text}], "isError": failed}


def answer(method: str, params: dict[str, Any]) -> dict[str, Any]:
    if method == "initialize":
        about = {"name": "depot", "version": "1.0.0"}
        return {
            "result": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": about}
        }
    if method == "ping":
        return {"result": {}}
    if method == "tools/list":
        return {"result": {"tools": [describe(name) for name in TOOLS]}}
    if method == "tools/call":
        return {"result": call(params["name"], params.get("arguments") or {})}
    return {"error": {"code": -32601, "message": f"There is no method {method}."}}


if __name__ == "__main__":
    for line in sys.stdin:
        request = json.loads(line)
        if "id" in request:
            body = answer(request["method"], request.get("params") or {})
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **body}), flush=True)
