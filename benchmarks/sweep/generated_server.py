"""A sound stdio server with as many tools as its argument says. Each wraps one endpoint of a web API.

It needs only the standard library, so that it starts at once and the time measured is the sweep's.
"""

import json
import ssl
import sys
from typing import Any
from urllib.parse import quote, urlencode
from urllib.request import Request, urlopen

Json = dict[str, Any]

_TLS = ssl.create_default_context()
_FIELDS = {
    "id": {"type": "string", "description": "The id that the service gave it."},
    "title": {"type": "string", "description": "A title of one line."},
    "query": {"type": "string", "description": "Words to look for."},
    "limit": {"type": "integer", "description": "The most to return.", "minimum": 1, "maximum": 100},
    "state": {"type": "string", "description": "Whether it is in use.", "enum": ["open", "closed"]},
    "labels": {"type": "array", "description": "Its labels.", "items": {"type": "string"}},
    "archived": {"type": "boolean", "description": "Whether it is archived."},
}
# By verb: the method, the required argument and the optional ones.
_VERBS = {
    "get": ("GET", "id", ["archived"]),
    "search": ("GET", "query", ["limit", "state", "archived"]),
    "create": ("POST", "title", ["state", "labels"]),
    "update": ("PATCH", "id", ["title", "state", "labels", "archived"]),
    "delete": ("DELETE", "id", []),
}
_TYPES = {"string": str, "integer": int, "array": list, "boolean": bool}


def definition(number: int) -> Json:
    verb = list(_VERBS)[number % len(_VERBS)]
    kind = f"record{number // len(_VERBS)}"
    method, required, optional = _VERBS[verb]
    return {
        "name": f"{verb}_{kind}",
        "description": f"{verb.title()} entries of the kind {kind}, and return the service's reply as JSON.",
        "inputSchema": {
            "type": "object",
            "properties": {name: _FIELDS[name] for name in [required, *optional]},
            "required": [required],
        },
        "annotations": {"readOnlyHint": method == "GET", "destructiveHint": method in ("PATCH", "DELETE")},
    }


def send(name: str, given: Json) -> str:
    verb, _, kind = name.partition("_")
    method, required, optional = _VERBS[verb]
    fields = {key: given[key] for key in [required, *optional] if key in given or key == required}
    for key, value in fields.items():
        if type(value) is not _TYPES[_FIELDS[key]["type"]]:
            raise ValueError(f"`{key}` must be of type {_FIELDS[key]['type']}")
    url = f"https://api.example.test/{kind}"
    if "id" in fields:
        url += "/" + quote(fields.pop("id"), safe="")
    if method == "GET":
        url += "?" + urlencode(fields)
    body = json.dumps(fields).encode() if method in ("POST", "PATCH") else None
    with urlopen(
        Request(url, body, {"content-type": "application/json"}, method=method), context=_TLS
    ) as reply:
        return reply.read().decode() or "Done."


def answer(method: str, params: Json, tools: dict[str, Json]) -> Json:
    if method == "initialize":
        about = {"name": "generated", "version": "1"}
        return {
            "result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about}
        }
    if method == "ping":
        return {"result": {}}
    if method == "tools/list":
        return {"result": {"tools": list(tools.values())}}
    if method != "tools/call":
        return {"error": {"code": -32601, "message": "No such method."}}
    if params.get("name") not in tools:
        return {"error": {"code": -32602, "message": "No such tool."}}
    try:
        text, failed = send(params["name"], params.get("arguments") or {}), False
    except KeyError as error:
        text, failed = f"The argument {error} is required.", True
    except (OSError, ValueError) as error:
        text, failed = f"The call failed: {error}.", True
    return {"result": {"content": [{"type": "text", "text": text}], "isError": failed}}


def main() -> None:
    tools = {tool["name"]: tool for tool in map(definition, range(int(sys.argv[1])))}
    for line in sys.stdin:
        try:
            message = json.loads(line)
        except ValueError:
            continue
        if isinstance(message, dict) and "id" in message:
            reply = answer(message.get("method", ""), message.get("params") or {}, tools)
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)


if __name__ == "__main__":
    main()
