"""On the real `mcp` library, a tool that brings another. Usage: toolsets.py stdio|PORT told|silent"""

import sys

from mcp.server.mcpserver import Context, MCPServer

where, manner = sys.argv[1:]
server = MCPServer("toolsets", log_level="ERROR")


def count_crates() -> str:
    """Count the crates in the depot."""
    return "There are 7 crates."


@server.tool()
async def enable_stock(context: Context) -> str:
    """Turn on the tools for stock."""
    server.add_tool(count_crates)
    if manner == "told":
        await context.notify_tools_changed()
    return "Done."


if where == "stdio":
    server.run()
else:
    server.run("streamable-http", host="127.0.0.1", port=int(where))
