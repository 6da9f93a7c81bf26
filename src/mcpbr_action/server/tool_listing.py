"""A server's tools, read so that one flawed tool hides neither itself nor the others."""

from typing import Any

from mcp import Client, MCPError, types
from mcp.client import MCPMessage, SendNext

from mcpbr_action.record.server_info import Tool
from mcpbr_action.server.interface import Lost
from mcpbr_action.util.json_data import Json
from mcpbr_action.util.text import well_formed

MAX_TOOLS = 10_000


class Listing:
    """Client middleware that keeps each tool as it was sent, and shows the library only what it needs."""

    def __init__(self) -> None:
        self._tools: dict[str, Json] = {}

    async def __call__(self, message: MCPMessage, call_next: SendNext) -> Json:
        result = await call_next(message)
        if message.method != "tools/list" or not isinstance(result.get("tools"), list):
            return result
        named = [tool for tool in well_formed(result["tools"]) if isinstance(_object(tool).get("name"), str)]
        for tool in named:
            self._tools.setdefault(tool["name"], tool)
        return result | {"tools": [_for_library(tool) for tool in named]}

    async def read(self, client: Client) -> list[Tool]:
        cursor: str | None = None
        seen: set[str | None] = set()
        # The empty string is a cursor like any other. The end is None, which is seen from the start.
        while cursor not in seen:
            seen.add(cursor)
            try:
                cursor = (await client.list_tools(cursor=cursor)).next_cursor
            except MCPError as error:
                if error.code != types.METHOD_NOT_FOUND or client.server_capabilities.tools is not None:
                    raise
            if len(self._tools) > MAX_TOOLS:
                raise Lost(f"listed more than {MAX_TOOLS:,} tools")
        return [
            Tool(
                name=tool["name"],
                description=str(tool.get("description") or ""),
                input_schema=_object(tool.get("inputSchema")),
                annotations=_object(tool.get("annotations")),
            )
            for tool in self._tools.values()
        ]


def _object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def _for_library(tool: Json) -> Json:
    """The library looks in the properties for arguments to mirror in HTTP headers."""
    properties = _object(_object(tool.get("inputSchema")).get("properties"))
    schema = {"type": "object", "properties": {name: _object(value) for name, value in properties.items()}}
    return {"name": tool["name"], "inputSchema": schema}
