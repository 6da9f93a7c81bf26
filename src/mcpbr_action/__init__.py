"""Does a change make an MCP server worse for agents, and does the server help at all?"""

__version__ = "1.0.0"
