"""Signing in to an HTTP server. The MCP SDK does the protocol."""
