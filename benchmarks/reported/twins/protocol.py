"""What an SDK does for a server: the tool list, argument checks, errors as results, and the transports."""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]
Handler = Callable[[Json], Any]
_TYPES = {"string": str, "integer": int, "boolean": bool, "object": dict, "array": list}


def field(kind: str, description: str, **more: Any) -> Json:
    return {"type": kind, "description": description, **more}


def string(description: str, **more: Any) -> Json:
    return field("string", description, **more)


def integer(description: str, **more: Any) -> Json:
    return field("integer", description, **more)


def strings(description: str) -> Json:
    return field("array", description, items={"type": "string"})


@dataclass
class Result:
    """For a handler that returns more than text."""

    value: Any
    structured: Json | None = None
    error: bool = False

    def on_the_wire(self) -> Json:
        text = self.value if isinstance(self.value, str) else json.dumps(self.value, ensure_ascii=False)
        result = {"content": [{"type": "text", "text": text}], "isError": self.error}
        return result if self.structured is None else result | {"structuredContent": self.structured}


class ProtocolError(Exception):
    """Reaches the client as a JSON-RPC error. Any other exception becomes a failed result."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


class Server:
    def __init__(self) -> None:
        self.tools: dict[str, Json] = {}
        self.handlers: dict[str, Handler] = {}
        self.about: Json = {"serverInfo": {"name": "twin", "version": "1.0.0"}}
        self.http_path = "/mcp"
        self.allowed_hosts: set[str] | None = None
        self.unknown_tool: Callable[[str], Result] = _refuse_unknown_tool
        self.validate: Callable[[Json, Json], None] = _validate
        self.rewrite: Callable[[Json, Json | None], Json | None] = lambda sent, reply: reply
        """Is given each message and the reply to it, and returns what is sent back, if anything."""

    def tool(
        self, description: str, required: Json | None = None, optional: Json | None = None, **more: Any
    ) -> Callable[[Handler], Handler]:
        """Registers a function under its own name. `more` goes into the definition, and may rename it."""
        schema = {"type": "object", "properties": (required or {}) | (optional or {})}
        if required:
            schema["required"] = list(required)

        def register(handler: Handler) -> Handler:
            tool = {"name": handler.__name__, "description": description, "inputSchema": schema, **more}
            self.tools[tool["name"]], self.handlers[tool["name"]] = tool, handler
            return handler

        return register

    def answer(self, message: Json) -> Json | None:
        return self.rewrite(message, self._reply(message))

    def _reply(self, message: Json) -> Json | None:
        if "id" not in message or "method" not in message:
            return None
        reply = {"jsonrpc": "2.0", "id": message["id"]}
        try:
            return reply | {"result": self._result(message["method"], message.get("params") or {})}
        except ProtocolError as error:
            return reply | {"error": {"code": error.code, "message": str(error)}}

    def _result(self, method: str, params: Json) -> Json:
        match method:
            case "initialize":
                return {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, **self.about}
            case "ping":
                return {}
            case "tools/list":
                return {"tools": list(self.tools.values())}
            case "tools/call":
                return self._call(params.get("name", ""), params.get("arguments") or {}).on_the_wire()
        raise ProtocolError(-32601, "Method not found")

    def _call(self, name: str, arguments: Json) -> Result:
        if name not in self.handlers:
            return self.unknown_tool(name)
        try:
            self.validate(arguments, self.tools[name]["inputSchema"])
            value = self.handlers[name](arguments)
        except ProtocolError:
            raise
        except Exception as error:
            return Result(f"Error executing tool {name}: {error}", error=True)
        return value if isinstance(value, Result) else Result(value)


def _refuse_unknown_tool(name: str) -> Result:
    raise ProtocolError(-32602, f"Tool {name} not found")


def _validate(arguments: Json, schema: Json) -> None:
    for name in schema.get("required", []):
        if name not in arguments:
            raise ValueError(f"the argument {name} is required")
    for name, rules in schema["properties"].items():
        if name not in arguments:
            continue
        if not isinstance(arguments[name], _TYPES.get(rules.get("type"), object)):
            raise ValueError(f"the argument {name} must be of type {rules['type']}")
        if "enum" in rules and arguments[name] not in rules["enum"]:
            raise ValueError(f"the argument {name} must be one of {rules['enum']}")


def serve_stdio(server: Server) -> None:
    for line in sys.stdin.buffer:
        try:
            reply = server.answer(json.loads(line))
        except (ValueError, TypeError, AttributeError):
            reply = {"jsonrpc": "2.0", "id": None, "error": {"code": -32700, "message": "Parse error"}}
        if reply:
            print(json.dumps(reply), flush=True)


def serve_http(server: Server, port: int) -> None:
    """Streamable HTTP without sessions."""

    class Endpoint(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self._send(405 if self.path == server.http_path else 404)

        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if self.path != server.http_path:
                self._send(404)
            elif not self._admitted():
                self._send(403)
            else:
                reply = server.answer(json.loads(body))
                self._send(200 if reply else 202, reply)

        def _admitted(self) -> bool:
            if server.allowed_hosts and self.headers["Host"].split(":")[0] not in server.allowed_hosts:
                return False
            return self.headers.get("Origin", "http://127.0.0.1").split(":")[1] == "//127.0.0.1"

        def _send(self, status: int, reply: Json | None = None) -> None:
            body = json.dumps(reply).encode() if reply else b""
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    ThreadingHTTPServer.request_queue_size = 128
    ThreadingHTTPServer(("127.0.0.1", port), Endpoint).serve_forever()
