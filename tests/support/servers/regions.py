"""On the real `mcp` library, with an argument that goes into a header. Usage: regions.py PORT TRAIT"""

import sys
from typing import Annotated

import uvicorn
from mcp import types
from mcp.server.mcpserver import MCPServer
from pydantic import Field
from starlette.responses import Response

port, trait = sys.argv[1:]
server = MCPServer("regions")


@server.tool(annotations=types.ToolAnnotations(read_only_hint=True, open_world_hint=False))
def list_shops(region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})]) -> str:
    """List the shops in a region."""
    return f"One shop is in {region}."


app = server.streamable_http_app()


async def front(scope, receive, send):
    headers = dict(scope.get("headers", []))
    if trait == "stateless-only" and headers and b"mcp-method" not in headers:
        return await Response(status_code=400)(scope, receive, send)
    if trait == "proxy":
        scope["headers"] = [each for each in headers.items() if not each[0].startswith(b"mcp-param-")]
    return await app(scope, receive, send)


uvicorn.run(front, host="127.0.0.1", port=int(port), log_level="error")
