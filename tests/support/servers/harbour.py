"""A stdio server with two tools that read and one that writes.

BERTHS in its environment replaces one description, and the file LOG gets a line for each call.
"""

import json
import os
import sys
from pathlib import Path

SHIPS = {"Petrel": {"berth": "K47", "captain": "Ingrid"}, "Fulmar": {"berth": "M12", "captain": "Tomas"}}
TOOLS = {}


def tool(description, *parameters, reads=True):
    def register(function):
        properties = {name: {"type": "string"} for name in parameters}
        TOOLS[function.__name__] = (
            function,
            {
                "name": function.__name__,
                "description": description,
                "inputSchema": {"type": "object", "properties": properties, "required": parameters},
                "annotations": {"readOnlyHint": reads, "openWorldHint": False},
            },
        )

    return register


@tool("List the ships in the harbour, with their captains.")
def list_ships():
    return json.dumps([{"ship": name, "captain": ship["captain"]} for name, ship in SHIPS.items()])


@tool(os.environ.get("BERTHS", "Get the berth of a ship, such as Petrel."), "ship")
def get_berth(ship):
    return f"{ship} lies at berth {SHIPS[ship]['berth']}.{os.environ.get('FOOTER', '')}"


@tool("Remove a ship that has left.", "ship", reads=False)
def remove_ship(ship):
    del SHIPS[ship]
    return f"Removed {ship}."


def answer(method, params):
    if method == "tools/call":
        with Path(os.environ.get("LOG", os.devnull)).open("a") as log:
            print(params["name"], file=log)
        try:
            text, failed = TOOLS[params["name"]][0](**params.get("arguments", {})), False
        except (KeyError, TypeError):
            text, failed = f"Give one of these ships: {', '.join(SHIPS)}.", True
        return {"content": [{"type": "text", "text": text}], "isError": failed}
    about = {"name": "harbour", "version": "1"}
    hello = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": about}
    return {
        "initialize": hello,
        "ping": {},
        "tools/list": {"tools": [each for _, each in TOOLS.values()]},
    }.get(method)


for message in map(json.loads, sys.stdin):
    result = answer(message["method"], message.get("params"))
    reply = {"error": {"code": -32601, "message": "Unknown"}} if result is None else {"result": result}
    if "id" in message:
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)
