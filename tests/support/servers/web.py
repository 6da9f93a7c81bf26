"""A server on the real `mcp` library. Usage: web.py http|json|sse HOST PORT"""

import os
import socket
import sys

import anyio
import uvicorn
from mcp.server.mcpserver import MCPServer
from starlette.responses import Response

server = MCPServer("web")


@server.tool()
def add(a: int, b: int) -> int:
    return a + b


@server.tool(structured_output=False)
def dump(size: int) -> str:
    return "x" * size


@server.tool()
async def hang() -> None:
    await anyio.sleep_forever()


@server.tool()
def crash() -> None:
    print("out of cheese", file=sys.stderr, flush=True)
    os._exit(7)


def main(wire, host, port):
    app = server.sse_app() if wire == "sse" else server.streamable_http_app(json_response=wire == "json")

    async def guarded(scope, receive, send):
        token = os.environ.get("TOKEN")
        allowed = not token or (b"authorization", f"Bearer {token}".encode()) in scope.get("headers", [])
        handler = app if allowed or scope["type"] != "http" else Response(status_code=401)
        await handler(scope, receive, send)

    listener = socket.create_server((host, int(port)))
    print(listener.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(guarded, access_log=False)).run([listener])


if __name__ == "__main__":
    main(*sys.argv[1:])
